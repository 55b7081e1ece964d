"""mpiexec's options, host files and bindings, and what it hands over."""

import os
import re
import signal
import socket
import unittest

from harness import ACTOR, BUILD, MPIEXEC, SOURCE, LaunchTest, column


class Programs(LaunchTest):
    def test_spellings_of_the_count(self):
        for count in (
            "-n 3",
            "-np 3",
            "--np 3",
            "--n=3",
            "-n3",
            "-c 3",
            "-ppn 3",
            "--map-by ppr:3:node",
            "--host localhost:3",
            f"-H {socket.gethostname()}:2,127.0.0.1",
        ):
            with self.subTest(count):
                self.assertEqual(self.mpiexec(*count.split(), "echo", "-n", "x").stdout, "x\nx\nx")

    def test_flags_of_other_launchers(self):
        flags = "--allow-run-as-root --oversubscribe --mca btl self,vader -genvall --map-by slot:OVERSUBSCRIBE -q"
        result = self.command(BUILD / "bin/mpirun", *flags.split(), "-n", 3, "--", ACTOR, "describe")
        self.assertEqual(column(result.stdout, "rank"), "0 1 2")

    def test_a_request_is_honoured_or_warned_of(self):
        for value, interface in (("eth7", "eth7"), ("lo,eth7", "eth7"), ("lo", "lo")):
            result = self.mpiexec("--mca", "btl_tcp_if_include", value, "printenv", "FI_TCP_IFACE")
            self.assertEqual((result.stdout, result.stderr), (f"{interface}\n", ""))
        self.assertEqual(self.mpiexec("--mca", "mpi_warn_on_fork=0", "true").stderr, "")
        for arguments, message in [
            ("--mca btl_tcp_if_include 10.0.0.0/8", "name of one interface"),
            ("--mca btl_tcp_if_exclude docker0", "--iface"),
            ("--mca pml ucx", "FI_PROVIDER"),
            ("--mca coll_hcoll_enable 0", "coll_hcoll_enable 0 is ignored"),
            ("--rank-by l3cache", "--rank-by l3cache is ignored"),
            ("--map-by socket:span", "span"),
        ]:
            with self.subTest(arguments):
                self.assert_one_message(self.mpiexec(*arguments.split(), "true"), f"(?s)warning: .*{message}")

    def test_a_program_alone_is_a_job_of_one(self):
        self.assertEqual(column(self.command(ACTOR, "describe").stdout, "size"), "1")

    def test_several_programs_are_one_job(self):
        result = self.mpiexec("-usize", 9, ACTOR, "describe", ":", "-n", 2, ACTOR, "describe")
        self.assertEqual([column(result.stdout, name) for name in ("app", "universe")], ["0 1 1", "9 9 9"])

    def test_process_sets(self):
        result = self.mpiexec("--pset", "sea,all", "-n", 2, ACTOR, "sets", ":", "--pset", "all", ACTOR, "sets")
        self.assertIn("sea has 2\nall has 3\n", result.stdout)

    def test_file_of_programs(self):
        path = self.write("programs", "# two\r\n-n 2 echo 'a  b'\r\n\r\n-env X c printenv X\r\n")
        self.assertCountEqual(self.mpiexec("-configfile", path).stdout.splitlines(), ["a  b", "a  b", "c"])

    def test_environment(self):
        show = ["sh", "-c", 'echo "$MPIEXEC_RANK/$MPIEXEC_SIZE $A $B $C $D"']
        options = ["-x", "A=a $x", "-genv", "B", "b", "-env", "C", "c", *show, ":", "-env", "B=own", *show]
        lines = self.mpiexec(*options, env={"D": "d"}).stdout.splitlines()
        self.assertCountEqual(lines, ["0/2 a $x b c d", "1/2 a $x own  d"])
        self.assertEqual(self.mpiexec("-genvlist", "A", *show, env={"A": "a", "D": "d"}).stdout, "0/1 a   \n")

    def test_directories(self):
        self.write("a b/here", "#!/bin/sh\npwd\n", 0o755)
        self.assertEqual(self.mpiexec("-wdir", "a b", "here").stdout, f"{self.scratch}/a b\n")
        self.assertEqual(self.mpiexec("-wdir", "/", "a b/here").stdout, "/\n")
        self.assertEqual(self.mpiexec("-path", "a b", "here").stdout, f"{self.scratch}\n")

    def test_a_job_inside_a_job(self):
        self.assertEqual(column(self.mpiexec(MPIEXEC, "-n", 3, ACTOR, "describe").stdout, "size"), "3 3 3")

    def test_refusals_name_the_cause(self):
        self.write("data", "")
        self.write("script", "#!/no/such/shell\n", 0o755)
        for arguments, status, message in [
            ("", 2, "no program"),
            ("-n 2 true : -n 2", 2, "no program"),
            ("-n", 2, "followed by N"),
            ("-n 0 true", 2, 'bad value "0"'),
            ("-n two true", 2, 'bad value "two"'),
            ("-n 5000 true", 2, "at most 4096"),
            ("-n 99999999999 true", 2, "bad value"),
            ("--timeot 3 true", 2, "Try --timeout"),
            ("--noverbose true", 2, "Try --help"),
            ("--unoversubscribe true", 2, "Try --nooversubscribe"),
            ("--nobynode true", 2, "Try --help"),
            ("--xterm 1 true", 2, "Try --help"),
            ("--nooversubscribe --host localhost:2 -n 3 true", 2, "3 ranks, and its hosts 2 slots"),
            ("--map-by :nooversubscribe -n 4000 true", 2, "4000 ranks, and this host"),
            ("--timeout soon true", 2, "a time such as"),
            ("--bind-to moon true", 2, "no kind of hardware"),
            ("--map-by moon true", 2, "bad value"),
            ("--stdin 1 true", 2, "names rank 1"),
            ("--cpu-set 9999 true", 2, "Choose among"),
            ("--hostfile nothing true", 2, "cannot read the host file"),
            ("--host a:0 true", 2, "slots"),
            ("--host=-oProxy true", 2, "not a host name"),
            ("-wdir nowhere true", 127, "working directory"),
            ("-n 2 nothing", 127, "cannot find"),
            ("./data", 127, "not an executable"),
            ("-n 2 ./script", 127, "interpreter"),
        ]:
            with self.subTest(arguments):
                self.assert_one_message(self.mpiexec(*arguments.split(), status=status), message)

    def test_every_option_is_in_the_manual(self):
        manual = (SOURCE / "docs/running.md").read_text()
        options = re.findall(r"^  (-\S+)", self.mpiexec("--help").stdout, re.MULTILINE)
        self.assertGreater(len(options), 20)
        self.assertEqual([option for option in options if f"`{option}" not in manual], [])


class Binding(LaunchTest):
    def bindings(self, options, **env):
        machine = {"HWLOC_SYNTHETIC": "package:2 numa:1 core:4 pu:2"}
        result = self.command(MPIEXEC, "--show", "--report-bindings", *options.split(), "true", env=machine | env)
        return " ".join(re.findall(r"rank \d+: (?:cores? |not )(\S+)", result.stderr))

    def test_on_two_sockets_of_four_cores(self):
        for options, expected in [
            ("-n 3", "0 1 2"),
            ("-n 9", " ".join(["bound"] * 9)),
            ("-n 2 --bind-to NONE", "bound bound"),
            ("-n 9 --bind-to core:overload-allowed", "0 1 2 3 4 5 6 7 0"),
            ("-n 4 --map-by socket", "0 4 1 5"),
            ("-n 5 --map-by socket --rank-by core", "0 1 2 4 5"),
            ("-n 2 --mca hwloc_base_binding_policy none", "bound bound"),
            ("-n 2 --mca rmaps_base_mapping_policy socket", "0 4"),
            ("-n 2 --map-by numa --bind-to numa", "0-3 4-7"),
            ("-n 5 --bind-to socket", "0-3 0-3 0-3 0-3 4-7"),
            ("--map-by ppr:2:socket:PE=2", "0-1 2-3 4-5 6-7"),
            ("-n 2 --cpus-per-rank 3", "0-2 3-5"),
            ("-n 3 --bind-to hwthread", "0 0 1"),
            ("-n 2 -x OMP_NUM_THREADS=4", "0-3 4-7"),
            ("-n 2 --cpu-set 10-15", "5 6"),
        ]:
            with self.subTest(options):
                self.assertEqual(self.bindings(options), expected)
        self.assertEqual(self.bindings("-n 2", OMP_NUM_THREADS="8"), "bound bound")

    def test_in_an_allocation_of_slurm_on_this_node(self):
        slurm = {"SLURM_JOB_ID": "1", "SLURM_JOB_NUM_NODES": "1", "SLURMD_NODENAME": "a"}
        for options, tasks, each, expected in [
            ("", "4", "", "0 1 2 3"),
            ("", "2", "3", "0-2 3-5"),
            ("", "4", "4", "0-1 2-3 4-5 6-7"),  # of hardware threads
            ("-n 3", "1", "8", "0 1 2"),
            ("--cpus-per-rank 1", "2", "4", "0 1"),
        ]:
            with self.subTest(options, tasks=tasks, each=each):
                shown = self.bindings(options, **slurm, SLURM_NTASKS=tasks, SLURM_CPUS_PER_TASK=each)
                self.assertEqual(shown, expected)
        self.assertEqual(self.bindings("", **slurm, SLURM_TASKS_PER_NODE="3"), "0 1 2")
        self.assertEqual(self.bindings("", **slurm, SLURM_NTASKS="3", SLURM_STEP_NUM_TASKS="3"), "0")

    def test_ranks_are_really_bound(self):
        processor = max(os.sched_getaffinity(0))
        show = ["grep", "Cpus_allowed_list", "/proc/self/status"]
        first = self.command(MPIEXEC, "--bind-to", "hwthread", *show).stdout.split()[1]
        self.assertIn(int(first), os.sched_getaffinity(0))
        self.assertEqual(self.command(MPIEXEC, "--cpu-set", processor, *show).stdout.split()[1], str(processor))

    def test_jobs_at_once_take_different_cores(self):
        """Each job starts the next, with all processors, in a network namespace where no other test reserves one."""
        everywhere = ",".join(map(str, os.sched_getaffinity(0)))
        job = f"taskset -c {everywhere} '{MPIEXEC}' --report-bindings -n $1"
        self.write("jobs", f'ip link set lo up; [ -z "$1" ] || exec {job} sh jobs $2 $3')
        result = self.command("unshare", "-Urn", "sh", "jobs", 1, 1)
        first, second = re.findall(r"rank 0: (.*)", result.stderr)
        self.assertTrue(first != second or first == "not bound", result.stderr)


class HandOver(LaunchTest):
    def shown(self, *options, **env):
        return self.mpiexec("--show", *options, "/bin/true", env={"PATH": self.path_with_prterun()} | env).stdout

    def test_host_files_as_people_write_them(self):
        for content in [
            "a slots=2\nb slots=3\n",
            "a:2\nb:3",
            "a\nb\na\nb\nb\n",
            "\ufeffa:2\r\nb:3\r\n",
            "a:2\rb:3\r",
            "# hosts\n\n  a   SLOTS = 2  max_slots=8 # first\n\tb\t3\n",
            "a\u00a0slots=2\nb max-slots=3\n",
            "a:2 ifhn=a-ib\nb : 3\n",
        ]:
            with self.subTest(content):
                self.assertIn(" --host a:2,b:3 -n 5 ", self.shown("-f", self.write("hosts", content)))

    def test_ipv6_addresses(self):
        self.write("bin/prterun", '#!/bin/sh\nwhile [ "$1" != --hostfile ]; do shift; done; cat "$2"', 0o755)
        hosts = self.write("hosts", "fd00::12\n[FD00:0::12]:2\nfd00::12:4 slots=5\n[fe80::99%ib0] 2\na:3\n")
        result = self.mpiexec("-f", hosts, "true", env={"PATH": f"{self.scratch}/bin:{os.environ['PATH']}"})
        self.assertEqual(result.stdout, "fd00::12 slots=3\nfd00::12:4 slots=5\nfe80::99%ib0 slots=2\na slots=3\n")
        self.assertRegex(self.shown("--host", "::1,[::1]:2"), "^3 on this host")
        self.assert_one_message(self.mpiexec("-f", hosts, "--launcher", "srun", "true", status=2), "takes no IPv6")

    def test_bad_host_files(self):
        for content, message in [
            ("a\nb slots=many\n", 'line 2: "many" is not a number'),
            ("a b\n", 'line 1: "b" means nothing'),
            ("# none\n", "names no host"),
            ("a\n".encode("utf-16"), "UTF-8"),
            ("fd00::12345\n", "not an IPv6 address"),
            ("[fd00::12:4\n", "not an IPv6 address"),
            ("fe80::1%$x\n", "not an IPv6 address"),
            ("a;rm\n", "not a host name"),
        ]:
            with self.subTest(content):
                self.assert_one_message(self.mpiexec("-f", self.write("hosts", content), "true", status=2), message)

    def test_ranks_beyond_the_slots_are_shared_evenly(self):
        self.assertIn(" --host a:3,b:2 -n 5 ", self.shown("--hosts", "a,b", "-n", 5))
        self.assertIn(" --host a:4,b:4 -n 8 ", self.shown("--hosts", "a,b", "-ppn", 4))

    def test_max_slots_is_a_limit(self):
        hosts = self.write("hosts", "a slots=1 max_slots=2\nb slots=1 max_slots=5\n")
        self.assertIn(" --host a:2,b:4 ", self.shown("-f", hosts, "-n", 6))
        self.assert_one_message(self.mpiexec("-f", hosts, "-n", 8, "true", status=2), "at most 7 ranks")

    def test_ranks_are_numbered_after_they_are_placed(self):
        for options, expected in [
            ("--rank-by node", "a,b,a,a"),
            ("--map-by node", "a,b,c,a"),
            ("--map-by node --rank-by slot", "a,a,b,c"),
        ]:
            shown = self.shown("--launcher", "srun", "--hosts", "a:3,b:3,c:3", "-n", 4, *options.split())
            self.assertIn(f"--nodelist={expected} ", shown)

    def test_what_is_asked_of_ssh(self):
        hosts = self.write("hosts", "localhost\na user=ada\nb:2 user=ada\n")
        options = ["-f", hosts, "--mca", "plm_rsh_args", "-p 2222"]
        self.assertIn(' plm_ssh_args "-p 2222 -l ada" ', self.shown(*options))
        self.assertIn("HYDRA_LAUNCHER_EXTRA_ARGS=-p 2222 -l ada", self.shown(*options, "--launcher", "hydra"))
        self.assert_one_message(self.mpiexec("--show", *options, "--launcher", "srun", "true"), "srun uses no ssh")
        for content, message in (("a user=ada\nb\n", "differ"), ("a ifhn=x\nb ifhn=y\n", "line 1: ifhn= is ignored")):
            self.assert_one_message(self.mpiexec("--show", "-f", self.write("hosts", content), "true"), message)

    def test_choice_of_launcher(self):
        slurm = {"SLURM_JOB_ID": "1", "SLURM_JOB_NUM_NODES": "2", "SLURMD_NODENAME": "a"}
        self.assertRegex(self.shown("-n", 4, **slurm), "^srun --mpi=pmix .*--ntasks=4 ")
        self.assertRegex(self.shown("-n", 4, **slurm | {"SLURM_JOB_NUM_NODES": "1"}), "^4 on this host")
        self.assertRegex(self.shown("-n", 4, "--launcher", "local", **slurm), "^4 on this host")
        self.assertIn("--nodelist=a,b,a ", self.shown("--hosts", "a:2,b", "--map-by", "node", **slurm))
        self.assertRegex(self.shown(PBS_NODEFILE=str(self.write("nodes", "a\na\nb\n"))), "^prterun .* a:2,b:1 ")

    def test_hydra_stands_in_for_prterun(self):
        self.write("only/mpiexec.hydra", "", 0o755)
        self.write("both/prterun", "", 0o755)
        only = str(self.scratch / "only")
        self.assertRegex(self.shown("--hosts", "a,b", PATH=f"{only}:{self.scratch}/both"), "^prterun ")
        for options, expected in [
            ("--hosts a,b -n 4", "-hosts a:2,b:2 -ppn 2 -n 4 "),
            ("--hosts a,b -n 5", r"-machinefile \S+ -n 5 "),
            ("--hosts a,b -n 5 --map-by node --launcher ssh", "-hosts a:1,b:1 -ppn 1 -n 5 "),
        ]:
            self.assertRegex(self.shown(*options.split(), PATH=only), f"^mpiexec.hydra .*{expected}")
        for options in ("a:2,b:3 --map-by node", "a,b --keep-going", "a,b --stdin 1"):
            result = self.mpiexec("--hosts", *options.split(), "true", env={"PATH": only}, status=2)
            self.assert_one_message(result, "cannot be passed on to hydra")

    def test_allocations_of_other_batch_systems(self):
        for a, b, expected in ((socket.gethostname(), "localhost", "^3 on this host"), ("a", "b", " a:2,b:1 -n 3 ")):
            listed = str(self.write("listed", f"{a}\n{a}\n{b}\n"))
            queues = str(self.write("queues", f"{a} 2 all.q@{a} UNDEFINED\n{b} 1 all.q@{b} 0,0:0,1\n"))
            for name, value in [
                ("PBS_NODEFILE", listed),
                ("LSB_DJOB_HOSTFILE", listed),
                ("HYDRA_HOST_FILE", listed),
                ("LSB_MCPU_HOSTS", f"{a} 2 {b} 1 "),
                ("PE_HOSTFILE", queues),
            ]:
                with self.subTest(name):
                    self.assertRegex(self.shown(**{name: value}), expected)

    def test_values_of_the_environment_stay_off_the_command_line(self):
        command = self.shown("--hosts", "a,b", SECRET="swordfish")
        self.assertIn(" -x SECRET ", command)
        self.assertNotIn("swordfish", command)

    def test_ranks_with_records_are_told_before_their_launcher(self):
        """srun and prterun answer a SIGTERM with a kill."""
        self.write(
            "bin/srun", "#!/bin/sh\ntrap 'echo \"$*\"; exit 1' USR2\necho ready\nwhile :; do sleep 0.05; done", 0o755
        )
        env = {"PATH": f"{self.scratch}/bin:{os.environ['PATH']}", "WEFT_PROFILE": "1"}
        job = self.start(MPIEXEC, "--launcher", "srun", "/bin/true", env=env)
        self.assertEqual(job.stdout.readline(), "ready\n")
        job.terminate()
        self.assertIn(f"MPIEXEC_TERM_SIGNAL={signal.SIGUSR2:d} ", self.finish(job, 128 + signal.SIGTERM).stdout)

    def test_a_missing_launcher_is_named(self):
        result = self.mpiexec("--hosts", "a,b", "/bin/true", env={"PATH": str(self.scratch)}, status=127)
        self.assert_one_message(result, "cannot run prterun")


if __name__ == "__main__":
    unittest.main()
