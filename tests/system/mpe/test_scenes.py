"""MPE's logs, redirection and debuggers."""

import os
import signal
import unittest

from stage import STRICT, SceneTest

PROGRAM = "system/mpe/mpe_scenes"


def inside(inner, outer):
    return outer["ts"] <= inner["ts"] and inner["ts"] + inner["dur"] <= outer["ts"] + outer["dur"] + 1e-6


class Logs(SceneTest):
    def events(self, name, rank):
        return [e for e in self.read_timeline(name)["traceEvents"] if e["pid"] == rank and e["ph"] in "Xi"]

    def outline(self, name, rank):
        return [(event["name"], event["ph"], event["tid"]) for event in self.events(name, rank)]

    def test_states_become_slices(self):
        self.assertEqual(self.play(PROGRAM, "states", env=STRICT).stderr, "")
        nested, overlapping, unfinished, annotated = (self.outline("states.json", rank) for rank in range(4))

        self.assertEqual(nested, [("outer", "X", 0), ("inner", "X", 0), ("inner", "X", 0)])
        first, second, third = self.events("states.json", 0)
        self.assertTrue(inside(third, second) and inside(second, first))
        self.assertEqual(overlapping, [("outer", "X", 0), ("inner", "X", 1)])
        self.assertEqual(
            unfinished, [("end of inner", "i", 0), ("event 6", "i", 0), ("outer", "X", 0), ("inner", "X", 1)]
        )
        self.assertEqual(annotated, [('"a\\\n\ufffdé%s', "i", 0), ("outer", "X", 0), ("end of outer", "i", 0)])
        self.assertEqual(
            [event["args"] for event in self.events("states.json", 3)],
            [
                {"text": "a text that is too long to be k", "data": -4},
                {"text": "in", "data": 1},
                {"text": "out", "data": 2},
            ],
        )

    def test_arrows_under_another_name(self):
        self.play(PROGRAM, "arrows", env={"MPE_LOGFILE_PREFIX": "chosen"})
        arrows = self.arrows(self.read_timeline("chosen.json")["traceEvents"])
        self.assertCountEqual(
            [(tail["pid"], head["pid"], tail["args"]["data"], head["args"]["data"]) for tail, head in arrows],
            [(rank, (rank + 1) % 4, size, size) for rank in range(4) for size in (8, 9, 10)],
        )

    def test_memory_is_bounded(self):
        result = self.play(PROGRAM, "arrows", env={"WEFT_TRACE_LIMIT": "0"})
        self.assert_one_message(result, "48 events were dropped from arrows.json")

    def test_opening_stopping_and_finishing(self):
        self.assert_one_message(self.play(PROGRAM, "lifetime", env=STRICT), "cannot write to nowhere/third.json")
        self.assertCountEqual(os.listdir(self.scratch), ["first.json", "second.json"])
        self.assertEqual([event["name"] for event in self.events("first.json", 3)], ["event 11", "event 13"])
        self.assertEqual([event["name"] for event in self.events("second.json", 3)], ["event 14"])


class Utilities(SceneTest):
    def test_output_goes_to_a_file_for_each_rank(self):
        result = self.play(PROGRAM, "redirection", ranks=2)
        self.assertEqual(result.stdout.split(), ["before", "before"])
        self.assertEqual((self.scratch / "out1%s").read_text(), "rank 1, still\n")
        self.assertEqual((self.scratch / "out1%s").stat().st_mode & 0o777, 0o600)
        self.assert_says(result.stderr, "rank 1 on…cannot write to nowhere/out: No such file")

    def test_misused_sections_end_the_job(self):
        for scene, message in (("end_without_begin", "no section has begun"), ("empty_groups", "ng is 0")):
            self.assert_says(self.play(PROGRAM, scene, status=13).stderr, message)


class Debuggers(SceneTest):
    def play_with(self, command, *arguments, env=None, **more):
        """`command` is replaced by a script that shows its arguments."""
        script = self.write(f"bin/{command}", '#!/bin/sh\nprintf "<%s>" "$@"\necho\n', 0o755)
        env = {"PATH": f"{script.parent}:{os.environ['PATH']}"} | (env or {})
        return self.play(PROGRAM, *arguments, ranks=2, env=env, **more)

    def test_gdb_attaches_at_an_error(self):
        result = self.play(PROGRAM, "default_debugger", ranks=2, env=STRICT)
        self.assert_says(result.stderr, "rank 1 on…MPI_Send: …99", "starting gdb for process")
        self.assert_says(result.stdout, "in make_a_mistake ()", "scenes.c:", "the evidence is 42", "finished")

    def test_the_rank_goes_on_as_gdb_leaves_it(self):
        command = ["gdb", "-nx", "-batch", "-iex", "set auto-solib-add off", "-ex", "set var evidence = 43", "-p"]
        self.assert_says(self.play(PROGRAM, "whole_command", *command, ranks=2).stdout, "the evidence is 43")

    def test_a_signal_starts_it_once(self):
        result = self.play_with("gdb", "crash", status=None)
        self.assert_says(result.stderr, "rank 1 on…caught SIGBUS")
        self.assertRegex(result.stdout, r"\A<-q><-ex><backtrace><-p><\d+>\n")
        self.assertEqual([result.stderr.count("caught"), result.returncode], [1, 128 + signal.SIGBUS])

    def test_another_debugger(self):
        self.assertRegex(self.play_with("my dbx", "named_debugger", "my dbx").stdout, r"<\S+/mpe_scenes><\d+>\n")

    def test_a_missing_debugger_is_reported(self):
        result = self.play(PROGRAM, "named_debugger", "no-such-debugger", ranks=2)
        self.assert_says(result.stderr, "cannot start no-such-debugger: No such file…\n…Install it")

    def test_windows(self):
        for arguments, setting, display in (
            (["in_xterm"], "desk:3", "desk:3"),
            (["in_xterm"], ":1", r"[^:>]+:0"),
            (["xdbx", "given:2"], "desk:3", "given:2"),
        ):
            shown = self.play_with("xterm", *arguments, env={"DISPLAY": setting}).stdout
            self.assertRegex(shown, rf"<-display><{display}><-T><rank 1><-e><gdb>.*/mpe_scenes><\d+>")


if __name__ == "__main__":
    unittest.main()
