"""What mpiexec does with the standard streams."""

import os
import random
import subprocess
import unittest

from harness import MPIEXEC, LaunchTest


class Output(LaunchTest):
    def test_lines_stay_whole(self):
        script = 'for i in $(seq 200); do printf "$MPIEXEC_RANK-"; printf "%9000s" $i; echo "-$MPIEXEC_RANK"; done'
        lines = self.mpiexec("-n", 4, "sh", "-c", script).stdout.splitlines()
        self.assertCountEqual(lines, [f"{rank}-{i:9000}-{rank}" for rank in range(4) for i in range(1, 201)])

    def test_a_line_with_a_pause_stays_whole(self):
        result = self.mpiexec("sh", "-c", "printf a; sleep 0.4; echo b", ":", "sh", "-c", "sleep 0.25; echo c")
        self.assertCountEqual(result.stdout.splitlines(), ["ab", "c"])

    def test_tags(self):
        result = self.mpiexec("--tag-output", "-n", 2, "sh", "-c", r"printf 'a\n\nb'; echo c >&2")
        self.assertCountEqual(result.stdout.splitlines(), [f"[{r}] {text}" for r in (0, 1) for text in ("a", "", "b")])
        self.assertCountEqual(result.stderr.splitlines(), ["[0] c", "[1] c"])

    def test_merging(self):
        self.assertEqual(self.mpiexec("--merge-stderr-to-stdout", "sh", "-c", "echo a; echo b >&2").stdout, "a\nb\n")

    def test_bytes_pass_through_rank_0_unchanged(self):
        data = random.Random(1).randbytes(1 << 20) + bytes(5 << 20)
        self.assertTrue(self.mpiexec("-n", 3, "cat", stdin=data, text=False).stdout == data)

    def test_input_for_another_rank_or_none(self):
        self.assertEqual(self.mpiexec("-l", "--stdin", 2, "-n", 3, "cat", stdin="x\n").stdout, "[2] x\n")
        self.assertEqual(self.mpiexec("--stdin", "none", "cat", stdin="x\n").stdout, "")

    def test_a_prompt_is_shown_before_its_answer(self):
        process = self.start(MPIEXEC, "--timeout", 60, "sh", "-c", 'printf "n? "; read n; echo "got $n"', ":", "true")
        self.assertEqual(process.stdout.read(3), "n? ")
        self.assertEqual(self.finish(process, 0, "5\n").stdout, "got 5\n")

    def test_a_reader_that_leaves_ends_the_job(self):
        self.assertEqual(self.command("sh", "-c", f"'{MPIEXEC}' -n 2 yes | head -1").stdout, "y\n")
        self.assert_nothing_left()

    def test_a_reader_that_stalls_does_not_delay_the_time_limit(self):
        process = self.start(MPIEXEC, "--timeout", "300ms", "-n", 2, "yes", stderr=subprocess.DEVNULL)
        process.stdout.readline()
        self.wait_until(lambda: set(self.own_processes()) == {process.pid}, "the ranks were killed")
        self.finish(process, 124)

    def test_output_that_cannot_be_written_is_a_failure(self):
        with open("/dev/full", "w") as full:
            self.assert_one_message(self.mpiexec("echo", "x", stdout=full, status=1), "No space left")

    def test_closed_streams(self):
        self.command("sh", "-c", f"'{MPIEXEC}' -n 2 sh -c 'cat; echo x' <&- >&-")


class Files(LaunchTest):
    SAY = ("sh", "-c", "echo out $MPIEXEC_RANK; echo err $MPIEXEC_RANK >&2")

    def test_a_file_for_each_rank(self):
        host = os.uname().nodename
        for options, files in [
            ("--output-filename a/5%r", {"a/5%r/rank.1.out": "out 1\n", "a/5%r/rank.0.err": "err 0\n"}),
            ("--output file=b,merge", {"b.1.out": "out 1\nerr 1\n"}),
            ("-outfile-pattern %h/%r%% -errfile-pattern %h/%r%% -wdir /", {f"{host}/0%": "out 0\nerr 0\n"}),
        ]:
            for _ in range(2):  # the second run replaces the first's files
                result = self.mpiexec(*options.split(), "-n", 2, *self.SAY)
            self.assertEqual((result.stdout, result.stderr), ("", ""))
            self.assertEqual({name: (self.scratch / name).read_text() for name in files}, files)
        self.assertEqual(self.mpiexec("-errfile-pattern", "e%r", *self.SAY).stdout, "out 0\n")

    def test_bad_places(self):
        self.assert_one_message(self.mpiexec("-outfile-pattern", "all", "true", status=2), "with %r")
        self.assert_one_message(self.mpiexec("-output-filename", "/dev/null/x", "true", status=127), "cannot write")


if __name__ == "__main__":
    unittest.main()
