"""Programs that were built for other MPIs on two nodes, inside tests/testbeds/slurm-cluster."""

import os
import unittest

from harness import column
from installations import MPICH, OPENMPI
from test_programs import HOOK, Programs, program_for

BOTH_NODES = ["--launcher-exec", os.environ["CLUSTER_SSH"], "--hosts", "n1,n2"]


class Cluster(Programs):
    def test_plain_srun(self):
        for installation in (MPICH, OPENMPI):
            srun = ["srun", "--mpi=pmix", "-N", 2, "-n", 2, f"--export=ALL,LD_AUDIT={HOOK}"]
            out = self.command(*srun, program_for(installation)).stdout
            self.assertEqual(column(out, "size") + column(out, "library"), "2 2Weft Weft")

    def test_handing_over(self):
        for launcher in ("srun", "prterun"):
            self.assert_on_weft("--launcher", launcher, *BOTH_NODES, program_for(MPICH))
            self.assert_on_weft("--launcher", launcher, *BOTH_NODES, *self.behind_script(program_for(OPENMPI)))

    def test_spawning(self):
        self.assert_on_weft("--launcher", "prterun", *BOTH_NODES, program_for(MPICH), "spawn")


if __name__ == "__main__":
    unittest.main()
