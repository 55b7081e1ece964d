"""`weft-info check` under mpiexec."""

import unittest

from harness import BUILD, LaunchTest

CHECK = [BUILD / "bin/weft-info", "check"]
PATIENT = ["--timeout", "110"]
TCP = {"FI_PROVIDER": "tcp"}


class Check(LaunchTest):
    def sound_job(self, *arguments, **options):
        """On a loaded machine, any node may be the slow one."""
        result = self.mpiexec(*arguments, status=None, **options)
        self.assertEqual(result.returncode, 3 if "SLOW" in result.stdout else 0, result.stdout + result.stderr)
        self.assertRegex(result.stdout, r"right on all ranks.*\n(PASSED|SLOW, but right), in ")
        return result.stdout

    def test_a_process_alone(self):
        self.assertRegex(self.command(*CHECK).stdout, "(?s)Weft .*without a launcher.*local rank 0: .*PASSED")

    def test_one_node(self):
        out = self.sound_job("-n", 3, *CHECK, *PATIENT)
        self.assertIn("local ranks 0-2: shared memory;", out)
        self.assertRegex(out, r"within a node: latency [\d.]+ us .* bandwidth [\d.]+ MB/s")
        self.assertNotIn("between nodes", out)

    def test_nodes_of_different_sizes(self):
        out = self.sound_job("-n", 5, *CHECK, " ALL", "-timeout= 110 s", env=TCP | {"WEFT_NODE_SIZE": "2"})
        self.assertIn("WEFT_NODE_SIZE=2", out)
        self.assertRegex(out, r"/0, \S+/2:\n.*\n +local ranks 0-1: shared memory and libfabric \S+ \(")
        self.assertIn("right within and between all 3 nodes", out)
        self.assertRegex(out, r"between nodes: \S+/4, with [\d.]+ us")

    def test_a_rank_that_never_joins(self):
        result = self.mpiexec(*CHECK, "--timeout", 2, ":", "sleep", 1000, status=1)
        self.assertIn("FAILED", result.stdout)
        self.assert_nothing_left()

    def test_mistakes_are_said_once(self):
        for arguments, pattern in ((["--quick"], "no option"), (["--timeout"], "such as 90"), (["--all=2"], "usage")):
            self.assert_one_message(self.mpiexec("-n", 3, *CHECK, *arguments, status=2), pattern)


if __name__ == "__main__":
    unittest.main()
