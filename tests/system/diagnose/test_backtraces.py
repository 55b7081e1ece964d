"""Errors and crashes say where in the program they arose."""

import shutil
import signal
import unittest

from harness import BUILD
from stage import SceneTest, place, together

CRASHES, FORTRAN = "system/diagnose/crashes", "system/diagnose/fortran_crashes"
IS_SANITIZED = "WEFT_SANITIZE:STRING=address" in (BUILD / "CMakeCache.txt").read_text()
IS_FLANG = "flang" in (BUILD / "CMakeCache.txt").read_text().partition("CMAKE_Fortran_COMPILER:")[2].partition("\n")[0]
NO_SANITIZER = {"ASAN_OPTIONS": "handle_segv=0:detect_leaks=0"}
SEGV, ABRT = 128 + signal.SIGSEGV, 128 + signal.SIGABRT


def at(word):
    return f"at {place('crashes', word)}\n"


def fortran_at(word):
    return f"at {place('fortran_crashes', word, 'f90')}\n"


ERRORS = {
    (CRASHES, "bad_rank"): [
        f"MPI_Send: dest is 2…\n…in send_to {at('send')}…from bad_rank {at('bad_rank')}",
        "from main",
    ],
    (CRASHES, "small_stack"): [f"in send_to {at('send')}"],
    (CRASHES, "truncation"): ["MPI_ERR_TRUNCATE", f"in truncation {at('truncation')}"],
    (CRASHES, "early"): ["not initialised", f"in main {at('early')}"],
    (CRASHES, "late"): ["has been finalised", f"in late {at('late')}"],
    (CRASHES, "giving_up"): [f"MPI_Abort with the code 3\n…in giving_up {at('abort')}"],
    (CRASHES, "other_count"): [
        "MPI_Bcast: mismatched collectives…4 bytes from rank 0, whose call gives more",
        at("other_count"),
    ],
    (CRASHES, "other_call"): ["mismatched collectives"],
    (CRASHES, "other_call_later"): ["mismatched collectives"],
    (FORTRAN, "f08"): [f"in bad_rank_f08 {fortran_at('f08')}"],
    (FORTRAN, "f90"): [f"in bad_rank_f90 {fortran_at('f90')}"],
}

FAULTS = {
    (CRASHES, "all_alike"): [
        f"SIGSEGV (Segmentation fault) at address 0x0\n…in store {at('store')}…from all_alike {at('all_alike')}",
        f"from main {at('main')}weft: ",
    ],
    (CRASHES, "overflow"): [f"from recurse {at('recurse')}…and so on…\n…stack has overflowed…ulimit -s"],
    (CRASHES, "wild_call"): [f"in 0x0\n…from wild_call {at('wild_call')}"],
    (CRASHES, "bad_buffer"): ["at address 0x40", f"from bad_buffer {at('bad_buffer')}", "inside MPI"],
    (CRASHES, "ruined_stack"): [f"in ruined_stack {at('ruined_stack')}"],
    (CRASHES, "in_threads"): [f"in store {at('store')}…from store_in_thread…\nweft: "],
    (FORTRAN, "overflow"): [f"from overflow {fortran_at('overflow')}", "stack has overflowed"],
}


class Backtraces(SceneTest):
    def crash(self, *job, env=NO_SANITIZER, ranks=3, status=SEGV):
        limits = ["prlimit", "--stack=2097152", "--core=0"]
        return self.play(*job, env=env, ranks=ranks, status=status, options=limits)

    def test_errors(self):
        for job, result in together(lambda job: self.play(*job, ranks=2, status=None), ERRORS):
            with self.subTest(job):
                self.assert_one_message(result, r"\n    (in|from) ")
                self.assert_says(result.stderr, *ERRORS[job])
                self.assertNotIn("MPI_Probe" if job[1].startswith("other") else "-g", result.stderr)
                self.assertIn(result.returncode, range(1, 64))

    def test_ranks_that_crash_alike_speak_once(self):
        for job, result in together(lambda job: self.crash(*job), FAULTS):
            with self.subTest(job):
                self.assert_says(result.stderr, *FAULTS[job])
                self.assertEqual(result.stderr.count("crashed with"), 1, result.stderr)

    def test_abort(self):
        result = self.crash(CRASHES, "abortion", status=ABRT)
        self.assert_says(result.stderr, "rank 1 on…crashed with SIGABRT", f"from abortion {at('abortion')}")

    def test_a_ruined_heap(self):
        result = self.crash(CRASHES, "ruined_heap", ranks=1, status=None)
        self.assert_says(result.stderr, "crashes.c:" if IS_SANITIZED else f"from ruined_heap {at('ruined_heap')}")
        self.assertNotIn(result.returncode, (0, 124))

    def test_fortrans_runtime_speaks_once(self):
        text = self.crash(FORTRAN, "store").stderr
        self.assertEqual(text.count("crashed with" if IS_FLANG else "Program received signal SIGSEGV"), 1, text)
        self.assertEqual(text.count(place("fortran_crashes", "store", "f90")), 1, text)

    def test_faults_that_are_not_the_librarys(self):
        scenes = ["handler_before", "handler_after", "in_a_child"]
        for scene, result in together(lambda scene: self.crash(CRASHES, scene, ranks=1, status=0), scenes):
            self.assertEqual((result.stdout, result.stderr), ("finished\n", ""), scene)

    def test_it_can_be_turned_off(self):
        result = self.crash(CRASHES, "all_alike", env=NO_SANITIZER | {"WEFT_BACKTRACE": "off"})
        self.assert_one_message(result, "killed by SIGSEGV")

    def test_a_debugger_sees_the_crash_itself_last(self):
        """That is also what a core file holds, wherever the system puts it."""
        gdb = ["gdb", "-batch", "-nx", "-ex", "run", "-ex", "continue", "-ex", "bt", "-ex", "p $_siginfo.si_code"]
        result = self.command(*gdb, "--args", BUILD / "tests" / CRASHES, "all_alike", env=NO_SANITIZER)
        self.assert_says(result.stderr, "crashed with SIGSEGV")
        self.assert_says(result.stdout, f"#0 …store ()…{place('crashes', 'store')}", "$1 = 1")

    def compile_crash(self, *options):
        self.write("null.c", "#include <mpi.h>\nint main(void) { MPI_Init(0, 0); return *(volatile int *)8; }")
        self.command(BUILD / "bin/mpicc", *options, "null.c", "-o", "null")

    def test_a_sanitizer_keeps_its_report(self):
        self.compile_crash("-fsanitize=address")
        result = self.command("./null", status=1)
        self.assert_says(result.stderr, "AddressSanitizer: SEGV")
        self.assertNotIn("weft: ", result.stderr)

    def test_without_its_helper_the_library_prints_addresses(self):
        shutil.copy(BUILD / "lib/libmpi_abi.so.1", self.scratch)
        self.compile_crash(f"-Wl,-rpath,{self.scratch}")
        result = self.command("prlimit", "--core=0", "./null", env=NO_SANITIZER, status=-signal.SIGSEGV)
        self.assert_says(result.stderr, "crashed with SIGSEGV…\n    in null+0x")


if __name__ == "__main__":
    unittest.main()
