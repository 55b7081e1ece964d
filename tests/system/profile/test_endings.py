"""A job that is cut short leaves its profile and its trace, and ends as it would have without them."""

import signal
import time
import unittest

from profiles import ON, SLOW, ProfileTest, line_of
from stage import IMPATIENT, ROUTE, together

# For each scene: the status, what is said, and the ranks that hang, once for each thread.
ENDINGS = {
    "deadlock": (1, "deadlock: every rank is blocked", [1, 2, 3]),
    "aborting": (7, "called MPI_Abort", [1, 2]),
    "endless": (128 + signal.SIGTERM, "ended by SIGTERM", [1, 2]),
}
if ROUTE == "fishm":  # that provider has a handler of its own for SIGTERM
    ENDINGS = {"endless": ENDINGS["endless"]}
if ROUTE == "node":
    ENDINGS |= {
        "threaded_deadlock": (1, "deadlock: every rank is blocked", [0, 0, 1, 1, 2, 2, 3, 3]),
        "aborting_thread": (7, "called MPI_Abort", [1, 2, 3]),
        "erring": (6, "MPI_Send", [1, 2]),
        "exiting": (3, "without calling MPI_Finalize", [1, 2]),
        "timeout": (124, "time limit", [1, 2, 3]),
        "frozen": (7, "called MPI_Abort", [2, 3]),
    }


class Endings(ProfileTest):
    def end(self, scene):
        env = ON | IMPATIENT | {"WEFT_TRACE": f"{scene}.json", "WEFT_PROFILE_PAGE": f"{scene}.html"}
        if scene == "timeout":
            for limit in (1, 4, 12):  # a loaded machine may need longer to start the job
                result = self.play(SLOW, "endless", options=["--timeout", limit], env=env, status=None)
                if result.stdout:
                    break
            return result
        process = self.begin(SLOW, scene, env=env)
        if scene == "endless":
            self.assertEqual(process.stdout.readline(), "ready\n")
            process.terminate()
            time.sleep(0.002)
            process.terminate()  # as timeout(1) does
        return self.finish(process, None)

    def test_endings(self):
        for scene, result in together(self.end, list(reversed(ENDINGS))):
            with self.subTest(scene):
                status, phrase, hanging = ENDINGS[scene]
                ranks = [0, 2, 3] if scene == "frozen" else [0, 1, 2, 3]
                self.assertEqual(result.returncode, status, result.stderr)
                count = "3 of the 4" if scene == "frozen" else "4"
                self.assert_says(result.stderr, phrase, f"profile of {count} ranks…cut short")
                self.assertGreater(self.site(result.stderr, "hang")["waiting"], 0)
                self.assert_says((self.scratch / f"{scene}.html").read_text(), line_of("hang"), "</html>")

                events = self.read_timeline(f"{scene}.json")["traceEvents"]
                self.assertEqual(sorted(event["pid"] for event in events if event["name"] == "MPI_Barrier"), ranks)
                receivers = sorted(event["pid"] for event in events if event["name"] == "MPI_Recv")
                self.assertEqual(receivers[: len(hanging)], hanging)

    def test_without_a_rescue_the_trace_is_empty_but_opens(self):
        env = ON | IMPATIENT | {"WEFT_TRACE": "run.json", "WEFT_RESCUE_TIME": "0"}
        self.assert_one_message(self.play(SLOW, "deadlock", env=env, status=1), "deadlock")
        self.assertEqual([event["ph"] for event in self.read_timeline("run.json")["traceEvents"]], ["M"])


if __name__ == "__main__":
    unittest.main(defaultTest=None if ROUTE == "node" else "Endings.test_endings")
