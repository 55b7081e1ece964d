"""srun, prterun, Hydra and the hand-over to them, inside tests/testbeds/slurm-cluster."""

import os
import re
import signal
import unittest

from harness import ACTOR, BUILD, MPIEXEC, LaunchTest, column

SSH = os.environ["CLUSTER_SSH"]
SURVIVORS = BUILD / "tests/system/failures/survivors"
SHOW_BINDING = ["sh", "-c", "echo $MPIEXEC_LOCAL_RANK $(grep Cpus_allowed_list /proc/self/status)"]


class AnyLauncher:
    """`self.hand_over` is mpiexec with the options that make it use the launcher on both nodes."""

    news_of_kill = ""
    status_of_aborts = None  # if the launcher ignores their codes
    local_scenes = ["two_finish_before_the_third_begins", "one_begins_late", "each_has_sessions_at_other_times"]

    def launch(self, *arguments, **options):
        return self.command(*self.hand_over, *arguments, **options)

    def test_block_and_cyclic_placement(self):
        for options, hosts in (([], "n1 n1 n1 n2 n2"), (["--map-by", "node"], "n1 n2 n1 n2 n1")):
            out = self.launch(*options, "-n", 5, ACTOR, "describe").stdout
            self.assertEqual(column(out, "host"), hosts)
            self.assertEqual(column(out, "node_size"), hosts.replace("n1", "3").replace("n2", "2"))

    def test_several_programs(self):
        out = self.launch(ACTOR, "describe", ":", "-n", 3, ACTOR, "describe").stdout
        self.assertEqual([column(out, "app"), column(out, "host")], ["0 1 1 1", "n1 n1 n2 n2"])

    def test_a_helper_of_a_rank_is_a_job_of_one(self):
        self.assertEqual(column(self.launch("-n", 2, ACTOR, "system", f"'{ACTOR}' count").stdout, "size"), "1 1")

    def test_ranks_that_see_none_of_the_launchers_files(self):
        script = f"mount -t tmpfs none /run && exec '{ACTOR}' count"
        result = self.launch("-n", 4, "unshare", "-Urmpf", "--mount-proc", "sh", "-c", script)
        self.assertEqual(column(result.stdout, "size"), "4 4 4 4")

    def test_sessions_are_local(self):
        for scene in self.local_scenes:
            with self.subTest(scene):
                result = self.launch("-n", 3, BUILD / "tests/system/processes/lives", scene)
                self.assertEqual(result.stdout, "finished\n" * 3)

    def test_a_failure_is_one_message(self):
        for role, status, message in [
            ("abort", 7, "rank 3 on n2: .*code 7"),
            ("exit-0", 1, "rank 3 on n2: .*without calling MPI_Finalize"),
        ]:
            with self.subTest(role):
                self.assert_one_message(
                    self.launch("-n", 4, ACTOR, role, 3, status=self.status_of_aborts or status), message
                )
                self.assert_nothing_left()

    def test_not_every_rank_that_fails_says_so(self):
        self.assert_few_messages(
            self.launch("-n", 4, ACTOR, "all-abort", 3, status=self.status_of_aborts or 5), "code 5", most=3
        )
        self.assert_nothing_left()

    def test_a_killed_rank_ends_the_job(self):
        result = self.launch("-n", 4, ACTOR, "kill", 3, status=None)
        self.assertNotEqual(result.returncode, 0)
        self.assertRegex(result.stdout + result.stderr, self.news_of_kill)
        self.assert_nothing_left()

    def test_ranks_die_with_the_launcher(self):
        process = self.start(*self.hand_over, "-n", 4, ACTOR, "hang")
        self.assertEqual(process.stdout.readline(), "last words\n")
        process.kill()
        self.finish(process, -signal.SIGKILL)
        self.assert_nothing_left()

    def test_the_time_limit_shows_what_ranks_wait_for(self):
        result = self.launch("--timeout", 4, "-n", 2, ACTOR, "deadlock", env={"WEFT_DEADLOCK": "off"}, status=124)
        self.assertRegex(result.stderr, "(?s)tag 42.*time limit")
        self.assert_nothing_left()


class Tasks:
    """What a rank is given before it becomes its program, whichever protocol it then speaks."""

    allocation = []

    def test_environment_directory_and_input(self):
        show = ["sh", "-c", 'echo "$A/$B/$C/$(pwd)/$(cat)"']
        arguments = ["-x", "A=a;a", "-env", "B", "b b", *show, ":", "-wdir", "/usr", *show]
        lines = self.launch(*arguments, env={"C": "$c"}, stdin="typed").stdout.splitlines()
        self.assertCountEqual(lines, [f"a;a/b b/$c/{self.scratch}/typed", "a;a//$c//usr/"])

    def test_scripts_know_their_place(self):
        names = "$MPIEXEC_RANK/$MPIEXEC_SIZE $MPIEXEC_LOCAL_RANK $OMPI_COMM_WORLD_LOCAL_RANK $MPI_LOCALRANKID"
        lines = self.launch("-n", 3, "sh", "-c", f"echo {names}/$MPIEXEC_LOCAL_SIZE").stdout.splitlines()
        self.assertCountEqual(lines, ["0/3 0 0 0/2", "1/3 1 1 1/2", "2/3 0 0 0/1"])

    def test_ranks_are_bound_as_on_one_host(self):
        for each, env in ((1, {}), (2, {}), (1, {"OMP_NUM_THREADS": "2"})):
            with self.subTest(each=each, env=env):
                here = self.command(MPIEXEC, "-n", each, *SHOW_BINDING, env=env).stdout.splitlines()
                there = self.command(*self.allocation, *self.hand_over, "-ppn", each, *SHOW_BINDING, env=env).stdout
                self.assertCountEqual(there.splitlines(), here * 2)

    def test_binding_options_are_passed_on(self):
        options = ["-ppn", 2, "--map-by", "socket:PE=2", "--report-bindings", "true"]
        machine = {"HWLOC_SYNTHETIC": "package:2 core:4 pu:1"}
        found = re.findall(r"rank (\d on n\d: .*)", self.launch(*options, env=machine).stderr)
        self.assertIn("3 on n2: cores 4-5", found)


class Srun(Tasks, AnyLauncher, LaunchTest):
    hand_over = [MPIEXEC, "--launcher", "srun", "--hosts", "n1,n2"]
    allocation = ["salloc", "-N2", "--exclusive"]
    news_of_kill = "n2: task 3: Killed"

    def test_by_itself(self):
        for distribution, hosts in (("block", "n1 n1 n2 n2"), ("cyclic", "n1 n2 n1 n2")):
            result = self.command(
                "srun", "--mpi=pmix", "-N2", "--ntasks-per-node=2", "-m", distribution, ACTOR, "describe"
            )
            self.assertEqual(column(result.stdout, "host"), hosts)

    def test_inside_an_allocation(self):
        result = self.command("salloc", "-N2", "--ntasks-per-node=2", MPIEXEC, ACTOR, "describe")
        self.assertEqual(column(result.stdout, "host"), "n1 n1 n2 n2")

    def test_a_batch_job_on_one_node(self):
        self.command("sbatch", "-N1", "-n4", "-o", "out", "--wrap", f"'{MPIEXEC}' '{ACTOR}' count >sizes; touch done")
        self.wait_until((self.scratch / "done").exists, "the job had run")
        self.assertEqual(column((self.scratch / "sizes").read_text(), "size"), "4 4 4 4")

    def test_a_rank_may_be_later_than_slurms_fence_allows(self):
        lives = BUILD / "tests/system/processes/lives"
        env = {"SLURM_PMIX_TIMEOUT": "2", "SECONDS_LATE": "5"}
        result = self.command("srun", "--mpi=pmix", "-N2", "-n3", lives, "one_is_late_at_both_ends", env=env)
        self.assertEqual(result.stdout, "finished\n" * 3)

    def test_ranks_find_deaths_by_themselves_and_recover(self):
        result = self.launch(
            "--keep-going", "--map-by", "node", "-n", 4, SURVIVORS, "wildcards", "agreeing", status=137
        )
        self.assertEqual(result.stdout, "survived\n" * 2, result.stderr)

    def test_without_pmix_it_is_refused(self):
        result = self.command("srun", "-N2", "-n4", ACTOR, status=None)
        self.assertNotEqual(result.returncode, 0)
        self.assert_one_message(result, "--mpi=pmix")

    def test_its_binding_is_kept(self):
        processor = max(os.sched_getaffinity(0))
        script = f"taskset -c {processor} '{ACTOR}'"
        result = self.command("srun", "--mpi=pmix", "-N2", "sh", "-c", script, env={"WEFT_VERBOSE": "1"})
        self.assertEqual(result.stderr.count("; core " if len(os.sched_getaffinity(0)) > 1 else "not bound"), 2)

    def test_spawning_is_refused(self):
        self.assertRegex(self.launch("-n", 2, ACTOR, "spawn").stdout, "(?s)MPI_ERR_SPAWN.*prterun")


class Prterun(Tasks, AnyLauncher, LaunchTest):
    hand_over = [MPIEXEC, "--launcher-exec", SSH, "--hosts", "n1,n2"]
    news_of_kill = r"rank 3 .* on node n2 exited on\s+signal 9"

    def test_a_host_file(self):
        hosts = self.write("hosts", "n2 slots=1\nn1 slots=2\n")
        result = self.command(MPIEXEC, "--mca", "plm_rsh_agent", SSH, "-f", hosts, ACTOR, "describe")
        self.assertEqual(column(result.stdout, "host"), "n2 n1 n1")

    def test_a_host_for_each_program(self):
        programs = ["-host", "n2", ACTOR, "describe", ":", "-host", "n1", "-n", 2, ACTOR, "describe"]
        self.assertEqual(column(self.command(MPIEXEC, "--launcher-exec", SSH, *programs).stdout, "host"), "n2 n1 n1")

    def test_process_sets(self):
        self.assertIn("sea has 3", self.launch(ACTOR, "sets", ":", "--pset", "sea", "-n", 3, ACTOR, "sets").stdout)

    def test_spawning(self):
        self.assertEqual(column(self.launch("-n", 2, ACTOR, "spawn").stdout, "size"), "2 2")

    def test_spawning_from_one_host_to_another_without_shared_memory(self):
        out = self.launch("-n", 1, ACTOR, "spawn", ACTOR, "n2", env={"WEFT_SHM": "0"}).stdout
        self.assertEqual(column(out, "host"), "n2 n2")

    def test_children_that_never_come_are_an_error(self):
        # It takes its time, since prterun may never end after a job that was over before its launch was.
        child = self.write("child", "#!/bin/sh\nsleep 2\n", 0o755)
        result = self.launch("-n", 2, ACTOR, "spawn", child, env={"WEFT_CONNECT_TIMEOUT": "200ms"})
        self.assertRegex(result.stdout, "MPI_ERR_SPAWN.*did not call MPI_Init within 0.2 s")

    def test_survivors_spawn_replacements_that_survive_too(self):
        result = self.launch("--keep-going", "-n", 3, SURVIVORS, "replacing", status=None)
        self.assertEqual(result.stdout, "survived\n" * 3, result.stderr)

    def test_a_node_that_vanishes_counts_as_dead(self):
        env = {"WEFT_PEER_TIMEOUT": "1s"}
        job = self.start(*self.hand_over, "--timeout", 60, "--keep-going", "-n", 3, SURVIVORS, "vanishing", env=env)
        self.assertEqual(job.stdout.readline(), "ready\n")
        self.command("ip", "link", "set", "v2", "down")
        try:
            self.assertEqual(job.stdout.readline() + job.stdout.readline(), "survived\n" * 2)
        finally:
            self.command("ip", "link", "set", "v2", "up")
            self.end_own_processes()
            self.finish(job, None)

    def test_survivors_get_an_error(self):
        result = self.launch("--keep-going", "-n", 4, ACTOR, "survive", 1, status=None)
        self.assertCountEqual(result.stdout.splitlines(), [f"rank {rank} survived" for rank in (0, 2, 3)])


class AnyOfPmi(AnyLauncher):
    """A rank's first session waits for that of the others."""

    local_scenes = ["all_talk_before_during_and_after_the_world", "each_has_sessions_at_other_times"]

    def test_by_itself(self):
        for options, hosts in self.placements:
            with self.subTest(options):
                out = self.command(*self.by_itself, *options.split(), ACTOR, "describe").stdout
                self.assertEqual(column(out, "host"), hosts)
                self.assertEqual(column(out, "node_size").split(), [str(hosts.count(host)) for host in hosts.split()])

    def test_spawning_is_refused(self):
        self.assertRegex(self.launch("-n", 2, ACTOR, "spawn").stdout, "(?s)MPI_ERR_SPAWN.*prterun")

    def test_a_first_answer_from_inside_the_barrier(self):
        self.launch("-n", 3, ACTOR, "late-send")

    def test_a_rank_that_has_lost_its_socket_is_refused(self):
        result = self.launch("-n", 2, "bash", "-c", f"exec '{ACTOR}' {{PMI_FD}}>&-", status=None)
        self.assertNotEqual(result.returncode, 0)
        self.assert_one_message(result, "PMI_FD, was closed")


class SrunWithPmi2(AnyOfPmi, LaunchTest):
    hand_over = ["env", "SLURM_MPI_TYPE=pmi2", *Srun.hand_over]
    news_of_kill = Srun.news_of_kill
    status_of_aborts = 137
    by_itself = ["srun", "--mpi=pmi2"]
    placements = [
        ("-N2 --ntasks-per-node=2", "n1 n1 n2 n2"),
        ("-N2 --ntasks-per-node=2 -m cyclic", "n1 n2 n1 n2"),
        ("-n4 -m arbitrary -w n2,n1,n1,n1", "n2 n1 n1 n1"),
    ]


class Hydra(Tasks, AnyOfPmi, LaunchTest):
    hand_over = [MPIEXEC, "--launcher", "hydra", "--launcher-exec", SSH, "--hosts", "n1,n2"]
    news_of_kill = "BAD TERMINATION"
    by_itself = ["mpiexec.hydra", "-launcher", "ssh", "-launcher-exec", SSH]
    placements = [("-hosts n1,n2 -ppn 2 -n 3", "n1 n1 n2"), ("-hosts n2,n1 -ppn 1 -n 3", "n2 n1 n2")]

    def test_hosts_of_different_sizes(self):
        out = self.command(*self.hand_over[:-1], "n2:1,n1:2", ACTOR, "describe").stdout
        self.assertEqual(column(out, "host"), "n2 n1 n1")


if __name__ == "__main__":
    unittest.main()
