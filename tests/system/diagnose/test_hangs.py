"""Mismatched collectives, hangs that cannot be proved, and the stacks of ranks outside MPI."""

import signal
import unittest

from stage import IMPATIENT, SceneTest, place, together

HANGS = "system/diagnose/hangs"
WARNING = "warning: the job seems to hang"
SAME_ORDER = "same collective calls, in the same order"


def at(word):
    return f"at {place('hangs', word)}"


MISMATCHES = {
    "other_call": [
        f"on MPI_COMM_WORLD: rank 0 is in MPI_Reduce {at('reduce')}, but…MPI_Bcast {at('bcast')}",
        SAME_ORDER,
    ],
    "other_root": ["the ranks in MPI_Bcast disagree on its root"],
    "skipped_call": [f"is in MPI_Barrier {at('skipped')}, but rank 2 has gone on to MPI_Finalize", SAME_ORDER],
    "other_order": ["MPI_Barrier…on MPI_COMM_WORLD, but rank 3 is in MPI_Barrier…on twin", "in the same order"],
    "other_form": ["rank 1 is in MPI_Wait", "nonblocking one does not match"],
    "missing_fence": ["on halo: a call of MPI_Win_fence is missing on rank 1"],
}


class Hangs(SceneTest):
    def test_mismatched_collectives(self):
        for scene, result in together(lambda scene: self.play(HANGS, scene, env=IMPATIENT, status=1), MISMATCHES):
            with self.subTest(scene):
                self.assert_one_message(result, "deadlock: .*\n  Mismatched collectives")
                self.assert_says(result.stderr, *MISMATCHES[scene])

    def test_ranks_that_poll(self):
        process = self.begin(HANGS, "polling", env=IMPATIENT | {"WEFT_REPORT_SIGNAL": "USR1"})
        self.assert_says(
            self.read_until(process, "WEFT_DEADLOCK_TIMEOUT"),
            WARNING,
            "0 -> 1 -> 2 -> 3 -> 0",
            f"rank 0: polling with MPI_Iprobe {at('iprobe')}, waiting for tag 5 from rank 1",
            f"rank 1: polling with MPI_Testall {at('testall')}, waiting for tag 5 from rank 2",
            "rank 3: MPI_Recv",
        )
        process.send_signal(signal.SIGUSR1)  # the survey for the warning has only just ended
        self.interrupt_after(process, "what the ranks are doing")

    def test_idle_threads_get_one_warning_and_busy_ranks_none(self):
        idle = self.begin(HANGS, "idle_threads", env=IMPATIENT)
        self.assert_says(self.read_until(idle, "WEFT_DEADLOCK_TIMEOUT"), WARNING, "0 -> 1 -> 2 -> 3 -> 0")
        print(file=idle.stdin, flush=True)
        self.assertEqual(idle.stdout.readline(), "round\n")

        # Meanwhile the first job is stuck again.
        busy = ["computing_between_polls", "computing_thread", "polling_between_accesses"]
        for scene, result in together(lambda scene: self.play(HANGS, scene, ranks=2, env=IMPATIENT), busy):
            self.assertEqual(result.stderr, "", scene)
        self.assertEqual(self.finish(idle, 0, stdin="\n").stderr, "")

    def test_stacks_outside_mpi_are_merged_and_undisturbed(self):
        process = self.begin(HANGS, "outside", env={"WEFT_REPORT_SIGNAL": "USR1"})
        self.assertEqual([process.stdout.readline() for _ in range(4)], ["ready\n"] * 4)
        self.signal_until(
            process,
            f"ranks 0-3: outside MPI, in\n    main at…\n    play_scene at…\n    outside {at('pastime')}\n",
            f"    ranks 1, 3: doze {at('doze')}\n      …sleep",
            f"    rank 0: read_a_line {at('read')}",
            f"    rank 2: spin {at('spin')}",
        )
        self.finish(process, 42, stdin="\n")


if __name__ == "__main__":
    unittest.main()
