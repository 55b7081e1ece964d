"""A job that goes wrong ends with one message, the right status, and nothing left running."""

import re
import signal
import socket
import sys
import unittest

from harness import ACTOR, BUILD, MPIEXEC, LaunchTest

HOST = re.escape(socket.gethostname())


class Failure(LaunchTest):
    def test_a_failing_rank_ends_the_job(self):
        for role, status, cause in [
            ("abort", 7, "MPI_Abort with the code 7"),
            ("abort-256", 1, "code 256"),
            ("kill", 137, "killed by SIGKILL"),
            ("exit-0", 1, "without calling MPI_Finalize"),
            ("exit-3", 3, "status 3 without calling MPI_Finalize"),
        ]:
            with self.subTest(role):
                result = self.mpiexec("-n", 3, ACTOR, role, 1, status=status)
                self.assert_one_message(result, f"weft: rank 1 on {HOST}: .*{cause}")
                self.assertEqual(result.stdout, "last words\n")
                self.assertFalse(self.own_processes())

    def test_the_rank_that_died_is_blamed_though_its_peer_ends_first(self):
        for way in ("abort", "exit"):
            with self.subTest(way):
                result = self.mpiexec("-n", 2, ACTOR, "slow-death", way, status=137)
                self.assert_one_message(result, "rank 1 .*: killed by SIGKILL")
        for script in ("abort; exit $?", "abort-after-burial; status=$?; sleep 0.2; exit $status"):
            with self.subTest(script):
                result = self.mpiexec("-n", 2, "sh", "-c", f"'{ACTOR}' slow-death {script}", status=137)
                self.assert_one_message(result, "rank 1 .*: exited with status 137")

    def test_lines_survive_a_kill(self):
        self.assertEqual(self.mpiexec(ACTOR, "banner", status=137).stdout, "banner\nlast words\n")
        self.assertEqual(self.mpiexec(ACTOR, "banner-only", status=137).stdout, "banner\n")
        script = "import os; print('x'); os.kill(os.getpid(), 9)"
        self.assertEqual(self.mpiexec(sys.executable, "-c", script, status=137).stdout, "x\n")

    def test_an_abort_keeps_what_was_written(self):
        self.mpiexec("-n", 2, ACTOR, "abort-writing", 1, status=7)
        self.assertEqual((self.scratch / "stream.txt").read_text(), "kept\n")
        fortran = BUILD / "tests/system/launch/fortran_abort"
        self.mpiexec(fortran, status=7)
        self.assertEqual((self.scratch / "unit.txt").read_text(), "kept\n")
        self.assert_one_message(self.mpiexec(fortran, "from inside a statement", status=7), "MPI_Abort")

    def test_many_aborts_are_one_message(self):
        self.assert_one_message(self.mpiexec("-n", 6, ACTOR, "all-abort", status=5), "MPI_Abort")

    def test_a_bad_setting_is_one_message(self):
        result = self.mpiexec("-n", 4, ACTOR, env={"WEFT_SHM": "maybe"}, status=None)
        self.assertNotEqual(result.returncode, 0)
        self.assert_one_message(result, 'WEFT_SHM has the bad value "maybe"')

    def test_a_rank_that_never_joins(self):
        self.assert_one_message(
            self.mpiexec("-n", 2, ACTOR, ":", "true", status=1), "rank 2 .* without calling MPI_Init"
        )

    def test_a_rank_with_only_a_session_is_missed_in_the_world(self):
        result = self.mpiexec("-n", 2, ACTOR, ":", ACTOR, "session", 0, status=1)
        self.assert_one_message(result, "rank 2 .* without calling MPI_Init")

    def test_a_rank_that_has_exited_is_a_fault_only_in_a_group(self):
        for third in (["true"], [ACTOR, "session", 0], [ACTOR, "session-then-pause"]):
            with self.subTest(third):
                self.assertEqual(self.mpiexec("-n", 2, ACTOR, "session", 2, ":", *third).stderr, "")
                result = self.mpiexec("-n", 2, ACTOR, "session", 3, ":", *third, status=None)
                self.assertNotEqual(result.returncode, 0)
                self.assert_one_message(result, "MPI_Comm_create_from_group.* rank 2")

    def test_an_exit_inside_a_session_is_a_failure(self):
        self.assert_one_message(
            self.mpiexec(ACTOR, "session", 0, ":", ACTOR, "session", -1, status=1), "rank 1 .*MPI_Finalize"
        )

    def test_a_failure_after_finalize_lets_the_others_finish(self):
        result = self.mpiexec("-n", 3, ACTOR, "fail-late", 1, status=4)
        self.assert_one_message(result, "rank 1 .*: exited with status 4\n")
        self.assertEqual(result.stdout, "results written\n" * 2)

    def test_what_ranks_started_is_killed_too(self):
        spawner = "setsid sh -c 'sleep 1000 & touch ready; wait' & sleep 1000"
        failer = "until [ -e ready ]; do sleep 0.01; done; exit 9"
        self.mpiexec("sh", "-c", spawner, ":", "sh", "-c", failer, status=9)
        self.assertFalse(self.own_processes())

    def test_survivors_get_an_error(self):
        for env in ({}, {"WEFT_SHM": "0", "FI_PROVIDER": "tcp"}):
            with self.subTest(env):
                result = self.mpiexec("--keep-going", "-n", 3, ACTOR, "survive", 1, env=env, status=137)
                self.assertCountEqual(result.stdout.splitlines(), ["rank 0 survived", "rank 2 survived"])

    def test_time_limit(self):
        for options, env in ((["--timeout", "0.1"], {}), ([], {"MPIEXEC_TIMEOUT": " 100MS "})):
            self.assert_one_message(
                self.mpiexec(*options, "-n", 2, "sleep", 1000, env=env, status=124), "limit of 0.1 s"
            )
            self.assertFalse(self.own_processes())

    def test_signals_are_passed_on(self):
        script = "trap 'echo poked' USR1; trap 'echo saved; exit' TERM; echo ready; while :; do sleep 0.02; done"
        process = self.start(MPIEXEC, "--timeout", 60, "-n", 2, "sh", "-c", script)
        for expected, then in (("ready\n", signal.SIGUSR1), ("poked\n", signal.SIGTERM)):
            self.assertEqual([process.stdout.readline() for _ in range(2)], [expected] * 2)
            process.send_signal(then)
        result = self.finish(process, 143)
        self.assertEqual(result.stdout, "saved\n" * 2)
        self.assert_one_message(result, "ended by SIGTERM")

    def test_ranks_behind_a_script_die_with_the_launcher(self):
        process = self.start(MPIEXEC, "--bind-to", "none", "-n", 2, "sh", "-c", f"'{ACTOR}' hang; true")
        self.assertEqual(process.stdout.readline(), "last words\n")
        process.kill()
        self.finish(process, -signal.SIGKILL)
        self.assert_nothing_left()

    def test_launchers_that_cannot_be_spoken_to_are_refused(self):
        for variables, cure in [
            ("SLURM_STEP_NUM_TASKS=2", "--mpi=pmix or --mpi=pmi2"),
            ("PMI_SIZE=2", "Weft's mpiexec"),
            ("PALS_RANKID=0", "PALS"),
            ("PALS_RANKID=0 PMI_SIZE=8 PMI_FD=99", "PALS"),
            ("ALPS_APP_PE=0", "aprun"),
            ("PMI_PORT=localhost:1 PMI_ID=0", "-pmi-port"),
            ("FLUX_JOB_SIZE=2", "pmi=simple"),
        ]:
            with self.subTest(variables):
                result = self.command("env", *variables.split(), ACTOR, status=None)
                self.assertNotEqual(result.returncode, 0)
                self.assert_one_message(result, cure)
        for variables in ("SLURM_NTASKS=2", "SLURM_STEP_NUM_TASKS=1", "PALS_RANKID=0 PMI_SIZE=1", "PMI_SIZE="):
            self.assertEqual(self.command("env", *variables.split(), ACTOR, "count").stdout, "size=1\n")


if __name__ == "__main__":
    unittest.main()
