"""Binding where Slurm binds too, inside tests/testbeds/slurm-cluster with CLUSTER_AFFINITY=1."""

import shlex
import unittest

from harness import MPIEXEC, LaunchTest

SHOW = ["grep", "Cpus_allowed_list", "/proc/self/status"]


class Affinity(LaunchTest):
    def lines(self, *command, **options):
        return self.command(*command, **options).stdout.splitlines()

    def test_a_whole_allocation_is_bound_as_one_host_is(self):
        for each, env in ((1, {}), (2, {}), (1, {"OMP_NUM_THREADS": "2"})):
            with self.subTest(each=each, env=env):
                there = self.lines("salloc", "-N2", "--exclusive", MPIEXEC, "-ppn", each, *SHOW, env=env)
                self.assertCountEqual(there, self.lines(MPIEXEC, "-n", each, *SHOW, env=env) * 2)

    def test_ranks_keep_off_the_processors_of_another_job(self):
        other = self.start("srun", "-N2", "sh", "-c", f"{shlex.join(SHOW)}; exec sleep 1000")
        taken = {other.stdout.readline().strip() for _ in range(2)}
        mine = self.lines("salloc", "-N2", "--ntasks-per-node=1", MPIEXEC, *SHOW)
        other.terminate()
        self.finish(other, None)
        self.assertEqual(len(mine), 2)
        self.assertFalse(taken & set(mine), mine)

    def test_a_batch_job_gets_its_processors_for_each_task(self):
        script = f"'{MPIEXEC}' nproc >counts; touch done"
        self.command("sbatch", "-N1", "-n1", "--cpus-per-task=2", "-o", "out", "--wrap", script)
        self.wait_until((self.scratch / "done").exists, "the job had run")
        self.assertEqual((self.scratch / "counts").read_text(), "2\n")


if __name__ == "__main__":
    unittest.main()
