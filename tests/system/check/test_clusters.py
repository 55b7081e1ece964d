"""`weft-info check` on nodes with faults, inside `tests/testbeds/network 3 tests/testbeds/slurm-cluster`."""

import os
import unittest

from harness import BUILD, MPIEXEC, LaunchTest

CHECK = [BUILD / "bin/weft-info", "check"]
SRUN = ["srun", "--mpi=pmix", "-N", 2, "--ntasks-per-node", 2]
PRTERUN = [MPIEXEC, "--bind-to", "none", "--launcher-exec", os.environ["CLUSTER_SSH"], "--hosts", "n1,n2,n3", "-ppn", 2]

# The provider keeps to ports of its own, so that a fault spares the launcher.
PORTS = {"FI_PROVIDER": "tcp", "FI_TCP_PORT_LOW_RANGE": "20000", "FI_TCP_PORT_HIGH_RANGE": "20100"}


class Check(LaunchTest):
    def check(self, launcher, status, *arguments):
        return self.command(*launcher, *CHECK, *arguments, env=PORTS, status=status).stdout

    def filter(self, node, match, action):
        nft = ["ip", "netns", "exec", node, "nft"]
        rules = "".join(f"{match} tcp {end} 20000-20100 {action};" for end in ("sport", "dport"))
        self.command(*nft, f"table ip fault {{ chain in {{ type filter hook input priority 0; {rules} }}; }}")
        self.addCleanup(self.command, *nft, "flush ruleset")

    def test_sound_nodes_under_srun(self):
        out = self.check(SRUN, None)
        self.assertRegex(out, r"n1, n2:\n.*\n +local ranks 0-1: shared memory and libfabric \S+ \(eth0\)")
        self.assertRegex(out, r"between nodes: latency(?s:.*)\n(PASSED|SLOW, but right)")

    def test_a_node_that_is_cut_off_under_srun(self):
        self.filter("n2", "", "drop")
        out = self.check(SRUN, 1, "--timeout", 30)
        self.assertIn("UNREACHABLE from n1: n2\n", out)
        self.assertRegex(out, "from .*10.77.0.1.* to .*10.77.0.2")

    def test_a_node_that_is_cut_off(self):
        self.filter("n2", "", "drop")
        self.assertIn("UNREACHABLE from n1: n2\n", self.check(PRTERUN, 1, "--timeout", 30))

    def test_the_node_of_rank_0_is_cut_off(self):
        self.filter("n1", "", "drop")
        self.assertIn("UNREACHABLE: n1,", self.check(PRTERUN, 1, "--timeout", 15))

    def test_two_nodes_that_reach_all_but_each_other(self):
        self.filter("n3", "ip saddr 10.77.0.2", "drop")
        self.assertRegex(self.check(PRTERUN, 1, "--timeout", 30), "SUSPECT.*: n2, n3\nFAILED")

    def test_a_node_that_damages_long_packets(self):
        self.filter("n3", "ip length > 4000", "@th,24000,32 set 0")
        out = self.check(PRTERUN, 1, "--timeout", 30)
        self.assertRegex(out, r"on n3, with rank . on n[12]:\n +wrong data in a message")
        self.assertRegex(out, "SUSPECT.*: n3\nFAILED")

    def test_a_slow_node(self):
        self.command("sh", "-c", "tc qdisc add dev v3 root tbf rate 8mbit burst 16k latency 1s")
        self.addCleanup(self.command, "sh", "-c", "tc qdisc del dev v3 root")
        self.assertRegex(self.check(PRTERUN, 3), r"SLOW between nodes: n3, .* [0-4]\.\d MB/s")


if __name__ == "__main__":
    unittest.main()
