"""Large jobs, inside `tests/testbeds/network 16`."""

import os
import unittest

from harness import ACTOR, MPIEXEC, LaunchTest, column

PRTERUN = [MPIEXEC, "--bind-to", "none", "--launcher-exec", os.environ["CLUSTER_SSH"]]


class Scale(LaunchTest):
    def test_256_ranks_on_one_host(self):
        out = self.mpiexec("-n", 256, ACTOR, "ring").stdout
        self.assertEqual(column(out, "size"), "256")
        self.assertIn(int(column(out, "private_kib")), range(1, 10 << 10))

    def test_16_nodes(self):
        hosts = [f"n{i}" for i in range(1, 17)]
        out = self.command(*PRTERUN, "--hosts", ",".join(hosts), "-ppn", 2, ACTOR, "describe").stdout
        self.assertEqual(column(out, "host").split(), [host for host in hosts for _ in range(2)])


if __name__ == "__main__":
    unittest.main()
