"""The settings of diagnosis, which do not depend on the route."""

import signal
import unittest

from stage import IMPATIENT, SceneTest, place, together

HANGS, MISTAKES, TIMED = (f"system/diagnose/{program}" for program in ("hangs", "mistakes", "timed"))


class Settings(SceneTest):
    def test_ranks_that_wait_alike_are_grouped(self):
        report = self.play(HANGS, "ring", ranks=20, env=IMPATIENT, status=1).stderr
        self.assert_says(
            report, "7 -> ... -> 19 -> 0 (20 ranks)", "ranks 0-19: MPI_Recv…rank 0 waits for tag 5 from rank 1"
        )

    def test_a_warning_leaves_the_job_alive(self):
        process = self.begin(HANGS, "ring", env=IMPATIENT | {"WEFT_DEADLOCK": "warn"})
        self.assert_says(self.interrupt_after(process, "rank 3: MPI_Recv"), "deadlock:", "0 -> 1 -> 2 -> 3 -> 0")

    def test_the_time_limit_shows_a_deadlock_that_is_ignored_or_young(self):
        def play(env):
            for limit in (1, 3, 9):  # a loaded machine may need longer to start the job
                text = self.play(HANGS, "ring", options=["--timeout", limit], env=env, status=124).stderr
                if text.count("MPI_Recv") == 4:
                    break
            return text

        for env, text in together(play, [IMPATIENT | {"WEFT_DEADLOCK": "off"}, {}]):
            self.assertNotIn("deadlock:", text, env)
            self.assert_says(text, "what the ranks are doing", "rank 3: MPI_Recv…tag 5 from rank 0", "time limit")

    def test_a_connected_job_might_still_send(self):
        self.assertEqual(self.play(HANGS, "slow_child", env=IMPATIENT).stderr, "")

    def test_a_signal_shows_any_job(self):
        process = self.begin(HANGS, "mixture", env={"WEFT_REPORT_SIGNAL": "SIGUSR1"})
        self.assertEqual(process.stdout.readline(), "ready\n")
        self.signal_until(
            process,
            f"rank 1: running, now in MPI_Test at {place('hangs', 'test')}, waiting for tag 1 from rank 0",
            "ranks 2-3: MPI_Recv…tag 2 from rank 0",
            "rank 0: outside MPI",
        )
        process.terminate()
        self.finish(process, 128 + signal.SIGTERM)

    def test_a_signal_to_one_rank_is_enough(self):
        process = self.begin(HANGS, "signal_to_one", env={"WEFT_REPORT_SIGNAL": "usr2", "WEFT_DEADLOCK": "off"})
        self.assert_says(
            self.interrupt_after(process, "rank 3: MPI_Recv"), "what the ranks are doing", "rank 0: MPI_Recv"
        )

    def test_the_checks_are_off_by_default(self):
        self.assertEqual(self.play(MISTAKES, "survivable", env=IMPATIENT).stderr, "")

    def test_a_full_trace_says_what_it_dropped(self):
        result = self.play(TIMED, "flood", env={"WEFT_TRACE": "run.json", "WEFT_TRACE_LIMIT": "8k"})
        trace = self.read_timeline("run.json")
        kept, dropped = sum(event["ph"] == "X" for event in trace["traceEvents"]), trace["otherData"]["droppedEvents"]
        self.assertEqual(kept + dropped, 4 * (1000 + len(["Init", "rank", "size", "Finalize"])))
        self.assertTrue(0 < kept < dropped)
        self.assert_one_message(result, f"{dropped} events were dropped.*\n.*WEFT_TRACE_LIMIT")

    def test_the_debug_log(self):
        self.assertEqual(self.play(TIMED, "tour", env={"WEFT_DEBUG_FILE": "log"}).stderr, "")
        for rank in range(4):
            self.assert_says(
                (self.scratch / f"log.{rank}").read_text(),
                f"sent EAGER to rank {(rank + 1) % 4}:…tag 1",
                f"got OFFER from rank {(rank - 1) % 4}:…tag 2",
                "matched message…tag 2, 1048576 bytes",
            )
        self.assert_says(self.play(TIMED, "tour", env={"WEFT_DEBUG": "1"}).stderr, "rank 3 on…sent EAGER to rank 0")

    def test_bad_values_are_refused(self):
        for name, value in (("TRACE", "nowhere/run.json"), ("DEBUG_FILE", "nowhere/log"), ("REPORT_SIGNAL", "KILL")):
            result = self.play(TIMED, "flood", env={f"WEFT_{name}": value}, status=None)
            self.assertNotEqual(result.returncode, 0)
            self.assert_one_message(result, f"(?s)(?=.*{value})(?=.*WEFT_{name})")


if __name__ == "__main__":
    unittest.main()
