"""Windows and files that lose a rank under --keep-going. $SEEDS, such as 1-300, chooses others than CI's."""

import os
import signal
import unittest
from concurrent.futures import ThreadPoolExecutor

from harness import BUILD, SOURCE, LaunchTest

ROUTE = os.environ["ROUTE"]
SCENES = [
    *(("dying_windows", scene) for scene in ("making", "fences", "neighbours", "locks", "accumulates", "requests")),
    *(("dying_files", scene) for scene in ("opening", "collectives", "ordered", "shared")),
]
FIRST, LAST = map(int, os.environ.get("SEEDS", {"node": "1-10", "tcp": "1-3", "mixed": "5-7"}[ROUTE]).split("-"))
JOBS_AT_ONCE = 3  # a job spends most of its time waiting


class Deaths(LaunchTest):
    def play(self, seed):
        """Gives the longest that a survivor's call took."""
        program, scene = SCENES[seed % len(SCENES)]
        ranks = 3 + seed // len(SCENES) % 4
        folder = self.scratch / str(seed)
        folder.mkdir()
        launcher = (SOURCE / "tests/support/on-route", BUILD / "bin", ROUTE, ranks, "--keep-going", "--wdir", folder)
        result = self.command(*launcher, BUILD / "tests/system/failures" / program, scene, seed, status=137)
        lines = [line.split() for line in result.stdout.splitlines()]
        self.assertEqual([words[0] for words in lines], ["survived"] * (ranks - 1), result.stderr)
        return max(float(words[1]) for words in lines)

    def assert_three_survive(self, program, death):
        launcher = (SOURCE / "tests/support/on-route", BUILD / "bin", ROUTE, 4, "--keep-going")
        result = self.command(*launcher, BUILD / "tests/system/failures" / program, status=128 + death)
        self.assertEqual(result.stdout.splitlines(), ["survived"] * 3, result.stderr)

    def test_only_what_the_dead_rank_held_is_lost(self):
        self.assert_three_survive("dead_holder", signal.SIGALRM)
        if ROUTE != "tcp":  # where no rank updates another's memory itself
            self.assert_three_survive("dead_updater", signal.SIGKILL)

    def test_calls_return_and_success_means_right_data(self):
        with ThreadPoolExecutor(JOBS_AT_ONCE) as pool:
            jobs = {seed: pool.submit(self.play, seed) for seed in range(FIRST, LAST + 1)}
        times = []
        for seed, job in jobs.items():
            with self.subTest(seed=seed, scene=SCENES[seed % len(SCENES)][1]):
                times.append(job.result())
        print(f"{len(times)} jobs, whose slowest call took {max(times, default=0):.2f} s")


if __name__ == "__main__":
    unittest.main()
