"""Rank files, and the map that mpiexec displays."""

import re
import socket
import unittest

from harness import MPIEXEC, LaunchTest

MACHINE = {"HWLOC_SYNTHETIC": "package:2 numa:1 core:4 pu:2"}


class RankFiles(LaunchTest):
    def show(self, content, *options, status=0):
        options = ["--show", "--rankfile", self.write("ranks", content), *options]
        return self.command(MPIEXEC, *options, "/bin/true", env=MACHINE, status=status)

    def test_cores(self):
        lists = ["2", "0,1, 5", "1:0-2", "0:3;1:0", "1:*"]
        content = "".join(f"rank {rank}=localhost slot={cores}\n" for rank, cores in enumerate(lists))
        report = self.show(content, "--report-bindings").stderr
        self.assertEqual(re.findall(r"rank \d: cores? (\S+)", report), ["2", "0-1,5", "4-6", "3-4", "4-7"])

    def test_as_people_write_them(self):
        for content in [
            "rank 0=a slot=0\nrank 1=b slot=1\nrank 2=a slot=0\n",
            "\ufeff# ranks\r\nRANK 2 = a  SLOT = 0\r\n\r\nrank\t0=a slot=0 # first\r\nrank1=b\u00a0slot=1",
            "rank 0=+n1 slot=0\nrank 1=+n0 slot=1\nrank 2=+n1 slot=0\n",
        ]:
            with self.subTest(content):
                shown = self.show(content, "--launcher", "srun", "--hosts", "b,a").stdout
                self.assertRegex(shown, "--ntasks=3 .*--nodelist=a,b,a .*--cores-of-ranks=0/1 ")

    def test_bad_ones(self):
        for content, options, message in [
            ("", "", "no line for rank 0"),
            ("rank 0=a\nrank 2=a\n", "", "no line for rank 1"),
            ("rank 0=a\n", "-n 2", "no line for rank 1"),
            ("rank 0=a\nrank 0=b\n", "", "line 2: rank 0 is in line 1 too"),
            ("a slots=4\n", "", "line 1: this is not a rank"),
            ("rank 0=a slot=3-1\n", "", '"3-1" is not a list of cores'),
            ("rank 0=a core=1\n", "", '"core" means nothing'),
            ("rank 0=+n0\n", "", "no host [+]n0"),
            ("rank 0=localhost slot=2:0\n", "", "8 cores in 2 sockets"),
            ("rank 0=a\n", "--map-by node", "places every rank"),
        ]:
            with self.subTest(content):
                self.assert_one_message(self.show(content, *options.split(), status=2), message)


class Map(LaunchTest):
    def test_on_this_host(self):
        host = socket.gethostname()
        result = self.mpiexec("--display-map", "-n", 3, "true", ":", "echo", "a b")
        self.assertEqual(result.stdout, f'{host} has ranks 0-2: true\n{host} has rank 3: echo "a b"\na b\n')

    def test_on_several(self):
        options = ("--show", "--display", "map", "--hosts", "n10,n9:4", "--map-by", "node")
        result = self.mpiexec(*options, "true", env={"PATH": self.path_with_prterun()})
        self.assertRegex(result.stdout, "^n9 has ranks 1-4: true\nn10 has rank 0: true\nprterun ")
        self.assertIn("--report-bindings", self.mpiexec("--show", "--display-map", "--launcher=srun", "true").stdout)


if __name__ == "__main__":
    unittest.main()
