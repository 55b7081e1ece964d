"""Ranks under gdb, and tools that attach through PMIx."""

import os
import socket
import unittest
from pathlib import Path

from harness import ACTOR, BUILD, MPIEXEC, LaunchTest, column

TOOL = BUILD / "tests/system/launch/attaching_tool"
TRACEABLE = {"ASAN_OPTIONS": "detect_leaks=0"}  # the search for leaks would have to trace the process too


class Gdb(LaunchTest):
    def test_one_rank_takes_commands(self):
        commands = "set breakpoint pending on\nbreak MPI_Finalize\nrun\nshow environment MPIEXEC_RANK\ncontinue\n"
        result = self.mpiexec("-n", 2, "--gdb", 1, ACTOR, "describe", stdin=commands, env=TRACEABLE)
        self.assertRegex(result.stdout, r"(?s)Breakpoint 1, .*MPI_Finalize.*MPIEXEC_RANK = 1")
        self.assertEqual(result.stdout.count(" size=2"), 2)

    def test_unattended_ranks_show_a_crash(self):
        crash = ["/bin/sh", "-c", "[ $MPIEXEC_RANK != 2 ] || kill -SEGV $$"]
        result = self.mpiexec("-n", 3, "--gdb", "1-2", "--tag-output", *crash, status=None)
        self.assertNotEqual(result.returncode, 0)
        self.assertRegex(result.stdout, r"(?s)\[2\] Program received signal SIGSEGV.*\[2\] #0 .*kill")

    def test_another_debugger(self):
        result = self.mpiexec(
            "-n", 3, "--gdb", "0,2", "--debugger", "env 'DEBUGGED=a b'", "sh", "-c", "echo $MPIEXEC_RANK$DEBUGGED"
        )
        self.assertCountEqual(result.stdout.splitlines(), ["0a b", "1", "2a b"])

    def test_refusals(self):
        self.assert_one_message(self.mpiexec("-n", 2, "--gdb", "1-2", "true", status=2), "names rank 2")
        self.assert_one_message(self.mpiexec("--gdb", ACTOR, "true", status=2), "ranks such as")
        self.assert_one_message(self.mpiexec("--debugger", "nothing", "true", status=127), "cannot find nothing")


class Tools(LaunchTest):
    def test_a_tool_lists_and_releases_the_ranks(self):
        env = {"TMPDIR": str(self.scratch)}
        job = self.start(MPIEXEC, "--stop-in-init", "--bind-to", "none", "-n", 3, ACTOR, "describe", env=env)
        self.assertIn(f"attach to process {job.pid}", job.stderr.readline())
        tool = self.start(TOOL, job.pid, env=env)
        for rank in range(3):
            number, pid, host, program = tool.stdout.readline().split()
            self.assertEqual([number, host, program], [str(rank), socket.gethostname(), ACTOR])
            self.assertIn(f"\0MPIEXEC_RANK={rank}\0", Path(f"/proc/{pid}/environ").read_text())
        self.finish(tool, 0, stdin="\n")
        self.assertEqual(column(self.finish(job, 0).stdout, "rank"), "0 1 2")
        self.assertEqual(os.listdir(self.scratch), [])


if __name__ == "__main__":
    unittest.main()
