"""Jobs that lose ranks under --keep-going. $SEEDS, such as 1-1000, chooses others than the few that CI runs."""

import os
import unittest

from harness import BUILD, SOURCE, LaunchTest

ROUTE = os.environ["ROUTE"]
PROGRAMS = BUILD / "tests/system/failures"
FIRST, LAST = map(int, os.environ.get("SEEDS", "1-2" if ROUTE == "tcp" else "1-4").split("-"))
SEEDS = range(FIRST, LAST + 1)

ALGORITHMS = (
    "",
    "bcast=scatter,reduce=halving,allreduce=halving,reduce_scatter=halving,allgather=ring,scan=chain,exscan=chain",
    "reduce=pairwise,allreduce=pairwise,alltoall=bruck,gather=binomial,scatter=binomial",
    "allreduce=rails,alltoall=nodes,gather=nodes,scatter=nodes",
)


class Deaths(LaunchTest):
    def run_job(self, ranks, program, *arguments, env=None):
        on_route = SOURCE / "tests/support/on-route"
        command = (on_route, BUILD / "bin", ROUTE, ranks, "--keep-going", program, *arguments)
        return self.command(*command, status=137, env=env)

    def assert_survivors(self, result, count):
        self.assertEqual(result.stdout.splitlines(), ["survived"] * count, result.stderr)

    def test_collectives_return_and_success_means_right_data(self):
        for seed in SEEDS:
            # Above 32 ranks, the arena of a node is a tree.
            ranks = 34 if ROUTE == "node" and seed % 8 == 4 else 3 + seed * 3 % 7
            env = {"WEFT_COLL_ALGORITHM": ALGORITHMS[seed % len(ALGORITHMS)]}
            with self.subTest(seed=seed):
                self.assert_survivors(self.run_job(ranks, PROGRAMS / "dying_collectives", seed, env=env), ranks - 1)

    def test_a_program_without_ulfm_goes_on_with_wildcards(self):
        self.assert_survivors(self.run_job(3, PROGRAMS / "task_farm"), 2)

    def test_survivors_of_random_deaths_agree_on_the_right_sum(self):
        right_sum = sum(term + step for term in range(1000) for step in range(48))
        for seed in SEEDS:
            victims = 1 + seed % 3
            # Above 9 ranks, the tree of an agreement has two levels.
            ranks = 12 if ROUTE == "node" and seed % 4 == 2 else victims + 2 + seed // 3 % 2
            ranks = int(os.environ.get("RANKS", ranks))
            env = {"WEFT_LANES": "2"} if seed % 7 == 3 else {}
            with self.subTest(seed=seed):
                result = self.run_job(ranks, PROGRAMS / "random_deaths", seed, victims, env=env)
                lines = result.stdout.splitlines()
                self.assertEqual(lines, lines[:1] * (ranks - victims), result.stderr)
                self.assertRegex(result.stdout, f"^{right_sum} ", result.stderr)

    def test_scenes(self):
        scenes = ("two_groups", "deserting", "wildcards", "agreeing", "replacing")
        self.assert_survivors(self.run_job(7, PROGRAMS / "survivors", *scenes), 3)


if __name__ == "__main__":
    unittest.main()
