"""How programs that were built for other MPIs find Weft, and what ends those that cannot."""

import json
import os
import shutil
import tempfile
import unittest
from pathlib import Path

from harness import BUILD, LaunchTest, column
from installations import MPICH, NEW_MPICH, OPENMPI, TRANSLATED, output_of

HERE = Path(__file__).resolve().parent
HOOK = str(BUILD / "lib/libweft_loader.so")
BUILT = tempfile.TemporaryDirectory()


def built(name, *arguments, compiler="gcc", source="scenes.c"):
    path = Path(BUILT.name) / name
    if not path.exists():
        output_of(compiler, "-g", HERE / source, "-o", path, *arguments, cwd=BUILT.name)
    return path


def program_for(installation):
    return built(installation.name, "-Wl,-z,dynamic-undefined-weak", *installation.flags)


def line_of(source, text):
    number = next(i for i, line in enumerate((HERE / source).read_text().splitlines(), 1) if text in line)
    return f"{source}:{number}"


class Programs(LaunchTest):
    def assert_on_weft(self, *command, **options):
        result = self.mpiexec("-n", 2, *command, **options)
        self.assertEqual(column(result.stdout, "size") + column(result.stdout, "library"), "2 2Weft Weft", command)
        return result

    def behind_script(self, *command):
        return self.write("script", '#!/bin/sh\n"$@"\n', 0o755), *command

    def assert_refused(self, cause, *command, status=127):
        result = self.mpiexec("-n", 3, *command, status=status)
        self.assertEqual((result.stderr.count(cause), result.stdout), (1, ""), result.stderr)
        return result


class Finding(Programs):
    def test_every_abi_runs_however_it_is_started(self):
        opener = built("opener", source="opener.c")
        for installation in TRANSLATED:
            with self.subTest(installation.name):
                self.assertEqual(self.assert_on_weft(program_for(installation), "constants").stderr, "")
                self.assert_on_weft(*self.behind_script(program_for(installation)))
                self.assert_on_weft(opener, built(f"{installation.name}.so", "-shared", "-fPIC", *installation.flags))
                self.assertIn("Weft", self.mpiexec(opener, installation.lib / f"lib{installation.library}.so").stdout)

    def test_the_fabric_beside_condas_rdma_libraries(self):
        for installation in TRANSLATED:
            result = self.assert_on_weft(program_for(installation), env={"WEFT_SHM": "0", "FI_PROVIDER": "tcp"})
            self.assertEqual(result.stderr, "")

    def test_fixed_addresses(self):
        self.assert_on_weft(built("fixed", "-fno-pie", "-no-pie", "-Wl,-z,now", *OPENMPI.flags), "constants")

    def test_the_standard_abi(self):
        lib = NEW_MPICH / "lib"
        flags = [f"-I{BUILD}/include", f"-L{lib}", f"-Wl,-rpath,{lib},--disable-new-dtags", "-lmpi_abi"]
        self.assert_on_weft(built("standard", *flags))

    def test_abis_share_a_job(self):
        programs = [built("own", compiler=BUILD / "bin/mpicc"), ":", program_for(MPICH), ":", program_for(OPENMPI)]
        self.assertEqual(column(self.mpiexec(*programs).stdout, "size"), "3 3 3")

    def test_fortran(self):
        for abi in ("mpich", "openmpi"):
            program = built(f"{abi}-fortran", compiler=f"mpifort.{abi}", source="scenes.f90")
            self.assertEqual(column(self.mpiexec("-n", 2, program).stdout, "size"), "2 2")

    def test_the_bindings_for_cxx(self):
        for abi in ("mpich", "openmpi"):
            program = built(f"{abi}-cxx", compiler=f"mpicxx.{abi}", source="bindings.cc")
            self.assertEqual(self.assert_on_weft(program, env={"LD_BIND_NOW": "1"}).stderr, "")

    def test_fortran_libraries_that_are_opened_one_by_one(self):
        for abi, installation in (("mpich", MPICH), ("openmpi", OPENMPI)):
            first = built(f"{abi}-first.so", "-shared", "-fPIC", compiler=f"mpifort.{abi}", source="in_place.f90")
            second = shutil.copy(first, self.scratch / "second.so")
            for before in ([], [installation.lib / f"lib{installation.library}.so"]):
                out = self.mpiexec("-n", 1, built("opener", source="opener.c"), *before, first, second).stdout
                self.assertEqual(out.count("sum=7"), 2, out)

    def test_a_program_built_for_weft_stays_on_it(self):
        conda = {"LD_LIBRARY_PATH": str(NEW_MPICH / "lib")}
        own = built("own", compiler=BUILD / "bin/mpicc")
        with_run_path = built(
            "run-path", f"-I{BUILD}/include", f"-L{BUILD}/lib", f"-Wl,-rpath,{BUILD}/lib", "-lmpi_abi"
        )
        fortran = built("own-fortran", "-Wl,--as-needed", compiler=BUILD / "bin/mpifort", source="scenes.f90")
        self.assertEqual(column(self.assert_on_weft(own, env=conda).stdout, "hooked"), "0 0")
        self.assertEqual(column(self.assert_on_weft(with_run_path).stdout, "hooked"), "0 0")
        self.assert_on_weft(with_run_path, env=conda)
        self.assertEqual(column(self.command(own, env=conda).stdout, "library"), "Weft")
        self.assertIn(f"{BUILD}/lib/libmpi_abi.so.1", self.command("ldd", fortran, env=conda).stdout)


class Diagnosis(Programs):
    def test_verbose_names_the_abi(self):
        for installation in (MPICH, OPENMPI):
            result = self.assert_on_weft(program_for(installation), env={"WEFT_VERBOSE": " Yes "})
            self.assertIn(f"translating the ABI of {installation.title} for {installation.name}", result.stderr)

    def test_a_deadlock_has_source_lines(self):
        fortran = built("mpich-fortran", compiler="mpifort.mpich", source="scenes.f90")
        for program, source in ((program_for(OPENMPI), "scenes.c"), (fortran, "scenes.f90")):
            result = self.mpiexec("-n", 2, program, "deadlock", env={"WEFT_DEADLOCK_TIMEOUT": "200ms"}, status=None)
            self.assertRegex(result.stderr, f"(?s)deadlock.*MPI_Recv.*{line_of(source, 'MPI_Recv')}")

    def test_checks_and_traces(self):
        settings = {"WEFT_CHECK": "1", "WEFT_TRACE": "run.json"}
        result = self.mpiexec("-n", 2, program_for(MPICH), "leak", env=settings, status=None)
        self.assertIn(line_of("scenes.c", "MPI_Comm_dup"), result.stderr)
        self.assertIn("MPI_Allreduce", str(json.loads((self.scratch / "run.json").read_text())))

    def test_an_exit_status_is_no_error_code(self):
        result = self.mpiexec("-n", 2, program_for(MPICH), "abort", status=17)
        self.assertIn(line_of("scenes.c", "MPI_COMM_WORLD, 17"), result.stderr)


class Refusals(Programs):
    def test_an_unknown_abi(self):
        library = built("libmpi.so.20", "-shared", "-fPIC", "-Wl,-soname,libmpi.so.20", *MPICH.flags)
        program = built("old", "-Wl,--no-as-needed", library, source="opener.c")
        cause = "needs libmpi.so.20, whose ABI Weft does not know"
        self.assert_one_message(self.assert_refused(cause, program), cause)
        self.assert_refused(cause, "--launcher", "prterun", program)
        self.assert_refused(cause, *self.behind_script(program))
        self.assert_refused(cause, built("opener", source="opener.c"), library)

    def test_looking_for_a_library_is_no_crime(self):
        self.assertIn("cannot open", self.mpiexec(built("opener", source="opener.c"), "libmpi.so.99", status=1).stdout)

    def test_a_static_mpi(self):
        flags = [f"-I{MPICH.include}", MPICH.lib / "libmpich.a", "-lhwloc", "-l:libucp.so.0", "-l:libucs.so.0", "-lm"]
        program = built("static", *flags)
        stripped = shutil.copy(program, self.scratch)
        output_of("strip", stripped)
        for file in (program, stripped):
            self.assert_one_message(self.assert_refused("statically", file), "another MPI linked into it")
        result = self.mpiexec("-n", 2, *self.behind_script(stripped), status=None)
        self.assertEqual(result.stdout, "")
        self.assertIn("Weft-cannot-replace-this-MPI", result.stderr)

    def test_an_mpi_out_of_reach(self):
        result = self.mpiexec("-n", 2, "env", "-u", "LD_AUDIT", program_for(OPENMPI), status=None)
        self.assertEqual(result.stdout, "")
        self.assertIn("Weft-cannot-replace-this-MPI", result.stderr)

    def test_an_extension(self):
        for installation, name in ((MPICH, "MPIX_Threadcomm_start"), (OPENMPI, "OMPI_Affinity_str")):
            result = self.mpiexec("-n", 3, program_for(installation), name, status=None)
            self.assert_one_message(result, f"{name}: this is an extension of {installation.title}")

    def test_recovery_has_the_abis_own_error_classes(self):
        for installation, errors in ((MPICH, "101 and 103"), (OPENMPI, "75 and 77")):
            result = self.mpiexec("--keep-going", "-n", 3, program_for(installation), "recovery", status=9)
            self.assertEqual(result.stdout.count(f"2 left, errors {errors}\n"), 2, result.stdout)

    def test_too_many_callbacks(self):
        result = self.mpiexec("-n", 2, program_for(MPICH), "operations", status=None)
        self.assert_one_message(result, "may hand MPI 512 different functions")


class Bystanders(Programs):
    def hook_of(self, *command, **options):
        return self.mpiexec(*command, "sh", "-c", 'echo "$LD_AUDIT"', **options).stdout.strip()

    def test_who_gets_the_hook(self):
        self.assertEqual(self.hook_of(), HOOK)
        self.assertEqual(self.hook_of(env={"LD_AUDIT": HOOK}), HOOK)
        self.assertEqual(self.hook_of("-x", "LD_AUDIT=/users/own.so"), f"{HOOK}:/users/own.so")
        self.assertEqual(self.hook_of(env={"WEFT_TRANSLATE": " Off"}), "")
        self.assertEqual(self.hook_of("-env", "WEFT_TRANSLATE", "0"), "")
        self.assertEqual(self.hook_of(self.write("apptainer", '#!/bin/sh\nexec "$@"\n', 0o755)), "")

    def test_the_hook_loads_nothing_else(self):
        if os.uname().machine == "x86_64":
            self.assertNotIn("NEEDED", output_of("readelf", "-d", HOOK))

    def test_sanitizers_and_valgrind(self):
        for sanitizer in ("address", "leak", "thread"):
            program = built(sanitizer, f"-fsanitize={sanitizer}", source="opener.c")
            result = self.mpiexec("setarch", "--addr-no-randomize", program, "/nothing", status=1)
            self.assertEqual(result.stdout, "/nothing: cannot open shared object file: No such file or directory\n")
        self.mpiexec("valgrind", "--quiet", "--error-exitcode=9", "true")

    def test_damaged_programs(self):
        whole = program_for(MPICH).read_bytes()
        for content in (b"", whole[:30], whole[:-100], whole[:-2000] + b"\xff" * 2000):
            result = self.mpiexec("-n", 1, self.write("damaged", content, 0o755), status=None)
            self.assertGreaterEqual(result.returncode, 0, "mpiexec itself was killed")


if __name__ == "__main__":
    unittest.main()
