"""Which processes are ranks, what they start with, and what they may start."""

import os
import re
import signal
import unittest
from pathlib import Path

from harness import ACTOR, MPIEXEC, LaunchTest, column


def state_of(pid):
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]


class Ranks(LaunchTest):
    def test_a_helper_of_a_rank_is_a_job_of_one(self):
        out = self.mpiexec("-usize", 9, "-n", 2, ACTOR, "system", f"'{ACTOR}' describe").stdout
        self.assertEqual([column(out, "size"), column(out, "universe")], ["1 1", "-1 -1"])

    def test_a_helper_can_spawn(self):
        self.assertEqual(column(self.mpiexec(ACTOR, "system", f"'{ACTOR}' spawn").stdout, "size"), "2 2")

    def test_scripts_give_ranks(self):
        for script in (f"'{ACTOR}' describe; true", f"exec '{ACTOR}' describe"):
            self.assertEqual(column(self.mpiexec("-n", 2, "sh", "-c", script).stdout, "size"), "2 2")

    def test_namespaces_of_their_own(self):
        for options in ("-U --map-user=77 --map-group=77", "-Urpf --mount-proc", "-Urmi"):
            with self.subTest(options):
                result = self.mpiexec("-n", 2, "unshare", *options.split(), ACTOR, "count")
                self.assertEqual(column(result.stdout, "size"), "2 2")

    def test_no_descriptor_of_mpiexec_is_inherited(self):
        self.assertEqual(column(self.mpiexec("-n", 2, ACTOR, "spawn").stdout, "inherited"), "0 0")

    def test_descriptors_from_the_shell_are_passed_on(self):
        self.assertEqual(self.command("bash", "-c", f"'{MPIEXEC}' cat <(echo x)").stdout, "x\n")

    def test_suspending_mpiexec_suspends_ranks_behind_scripts_too(self):
        process = self.start(MPIEXEC, "--bind-to", "none", "-n", 2, "sh", "-c", f"'{ACTOR}' hang; true")
        self.assertEqual(process.stdout.readline(), "last words\n")
        everyone = self.own_processes()
        self.assertEqual(len(everyone), 5)
        process.send_signal(signal.SIGTSTP)
        self.wait_until(lambda: all(state_of(pid) == "T" for pid in everyone), "all had stopped")
        process.send_signal(signal.SIGCONT)
        self.wait_until(lambda: all(state_of(pid) != "T" for pid in everyone), "all ran again")
        process.terminate()
        self.finish(process, 143)


class Limits(LaunchTest):
    def limited(self, limit, command, **options):
        return self.command("sh", "-c", f"ulimit {limit}; exec '{MPIEXEC}' --bind-to none {command}", **options)

    def test_a_job_runs_with_the_descriptors_that_mpiexec_asks_for(self):
        refusal = self.limited("-n 10", f"-n 12 '{ACTOR}' count", status=127)
        self.assert_one_message(refusal, "(?s)for 12 ranks.*ulimit -n")
        needed = re.search(r"needs (\d+)", refusal.stderr)[1]
        self.assertEqual(self.limited(f"-n {needed}", f"-n 12 '{ACTOR}' count").stdout, "size=12\n" * 12)

    def test_too_few_descriptors_to_spawn(self):
        self.assertRegex(self.limited("-n 30", f"'{ACTOR}' spawn").stdout, "(?s)MPI_ERR_SPAWN.*ulimit -n")

    def test_output_beyond_the_limit_of_file_size(self):
        self.assert_one_message(self.limited("-f 1", "-n 2 yes >out", status=1), "(?s)output.*ulimit -f")


class Spawning(LaunchTest):
    def test_without_a_launcher(self):
        result = self.command(ACTOR, "spawn", env={"PATH": str(self.scratch)})
        self.assertEqual([column(result.stdout, "size"), result.stderr], ["2 2", ""])
        self.assert_nothing_left()

    def test_a_failing_child_ends_a_parent_that_had_no_launcher(self):
        self.assert_one_message(self.command(ACTOR, "spawn", "false", status=1), "spawned job 1: exited with status 1")
        self.assert_nothing_left()

    def test_children_die_with_a_parent_that_had_no_launcher(self):
        child = self.write("child", "#!/bin/sh\necho here; exec sleep 1000\n", 0o755)
        process = self.start(ACTOR, "spawn", child)
        self.assertEqual(process.stdout.readline(), "here\n")
        process.kill()
        self.assert_one_message(self.finish(process, -signal.SIGKILL), "without calling MPI_Finalize")
        self.assert_nothing_left()

    def test_jobs_that_are_gone_cost_little(self):
        process = self.start(MPIEXEC, "--bind-to", "none", ACTOR, "farm", 20)

        def cost_after(batches):
            process.stdin.write("\n" * batches)
            process.stdin.flush()
            self.assertEqual([process.stdout.readline() for _ in range(batches)], ["done\n"] * batches)
            self.wait_until(lambda: len(self.own_processes()) == 2, "the children had ended")
            statuses = [Path(f"/proc/{pid}/status").read_text() for pid in self.own_processes()]
            return sum(int(re.search(r"RssAnon:\s*(\d+)", status)[1]) for status in statuses)

        def descriptors():
            return len(os.listdir(f"/proc/{process.pid}/fd"))

        kibibytes, before = cost_after(1), descriptors()
        growth = cost_after(3) - kibibytes
        self.wait_until(lambda: descriptors() <= before, "the descriptors were closed")
        if "libasan" not in Path(f"/proc/{process.pid}/maps").read_text():  # which keeps what is freed
            self.assertLess(growth / 60, 15)
        self.finish(process, 0)


if __name__ == "__main__":
    unittest.main()
