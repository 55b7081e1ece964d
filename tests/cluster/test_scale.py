"""Large jobs and a cut link, inside `tests/testbeds/network 16`."""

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


class CutLink(LaunchTest):
    def cut(self):
        self.command("ip", "-n", "n2", "route", "add", "blackhole", "10.77.0.1")
        self.addCleanup(self.command, "ip", "-n", "n2", "route", "del", "blackhole", "10.77.0.1")

    def start_job(self):
        return self.start(*PRTERUN, "--hosts", "n1,n2", "-x", "WEFT_PEER_TIMEOUT=2s", ACTOR, "churn")

    def assert_names_both_addresses(self, process):
        result = self.finish(process, None)
        self.assertNotEqual(result.returncode, 0)
        self.assertIn("10.77.0.1", result.stderr)
        self.assertIn("10.77.0.2", result.stderr)
        self.assert_nothing_left()

    def test_before_first_contact(self):
        self.cut()
        self.assert_names_both_addresses(self.start_job())

    def test_in_the_middle_of_a_job(self):
        process = self.start_job()
        self.assertEqual(process.stdout.readline(), "churning\n")
        self.cut()
        self.assert_names_both_addresses(process)


if __name__ == "__main__":
    unittest.main()
