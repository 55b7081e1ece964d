"""Runs the commands of docs/first-program.md, which must print what the page shows.

The last ones need Slurm, and are run inside tests/testbeds/slurm-cluster.
"""

import os
import re
import socket
import subprocess
import unittest

from harness import BUILD, SOURCE, LaunchTest

STEPS = re.findall(r"```sh\n(.*?)```\n```text\n(.*?)```", (SOURCE / "docs/first-program.md").read_text(), re.DOTALL)


class Page(LaunchTest):
    def follow(self, steps):
        for commands, shown in steps:
            path = f"{BUILD}/bin:{os.environ['PATH']}"
            printed = self.command("sh", "-ec", commands, env={"PATH": path}, stderr=subprocess.STDOUT).stdout
            printed = printed.replace(f" on {socket.gethostname().partition('.')[0]}:", " on n1:")
            self.assertIn(shown, re.sub(r"rank \d on n1: deadlock", "rank 0 on n1: deadlock", printed))


class OneHost(Page):
    def test_all_but_the_batch_job(self):
        self.assertEqual(len(STEPS), 4)
        self.follow(STEPS[:-1])


class Slurm(Page):
    def test_the_batch_job(self):
        self.follow([STEPS[0], STEPS[-1]])


if __name__ == "__main__":
    unittest.main()
