"""mpifort with -fdefault-integer-8: given always, or only now and then."""

import unittest

from harness import BUILD, LaunchTest

MPIFORT = BUILD / "bin/mpifort"
WIDE = "-fdefault-integer-8"
BINDINGS = {"header": "include 'mpif.h'", "mpi": "use mpi", "f08": "use mpi_f08"}
PROGRAM = """{}
integer :: values(2) = [1, 2], first, last, ierror
call MPI_Init(ierror)
call MPI_Allreduce(MPI_IN_PLACE, values, 2, MPI_INTEGER, MPI_SUM, MPI_COMM_SELF, ierror)
first = -1
call MPE_Decomp1d(10, 3, 1, first, last, ierror)
print *, kind(first), first, last
call MPI_Finalize(ierror)
end
"""


class Widths(LaunchTest):
    def build(self, binding, compiling, linking):
        source, program = self.write("program.f90", PROGRAM.format(BINDINGS[binding])), self.scratch / "program"
        self.command(MPIFORT, *compiling, "-c", source, "-o", f"{program}.o")
        self.command(MPIFORT, *linking, f"{program}.o", "-lmpe", "-o", program)
        return program

    def test_the_flag_alone_is_enough(self):
        for binding in BINDINGS:
            with self.subTest(binding):
                result = self.mpiexec("-n", 1, self.build(binding, [WIDE], [WIDE]))
                self.assertEqual(result.stdout.split(), ["8", "5", "7"])

    def test_linking_without_the_flag(self):
        for binding in ("header", "f08"):
            with self.subTest(binding):
                result = self.mpiexec("-n", 2, self.build(binding, [WIDE], []), status=62)
                self.assertIn("Give mpifort -fdefault-integer-8 when it links, too.", result.stderr)
                self.assertEqual(result.stdout, "")

    def test_compiling_without_the_flag(self):
        result = self.mpiexec("-n", 1, self.build("mpi", [], [WIDE]), status=62)
        self.assertIn("a part of it was built for 4", result.stderr)

    def test_the_header_for_4_bytes_refuses_the_flag(self):
        compiler = self.command(MPIFORT, "-showme:command").stdout.split()
        source = self.write("program.f90", PROGRAM.format(BINDINGS["header"]))
        result = self.command(*compiler, WIDE, f"-I{BUILD}/include", "-fsyntax-only", source, status=1)
        self.assertIn("WEFT_INTEGER_8_NEEDS_MPIFORT", result.stderr.upper())

    def test_build_systems_can_ask(self):
        self.assertEqual(self.command(MPIFORT, "-showme:libs", WIDE).stdout, "mpi_fortran_i8 mpi_abi\n")
        self.assertIn("weft_i8", self.command(MPIFORT, WIDE, "-showme:incdirs").stdout)
        self.assertNotIn("i8", self.command(MPIFORT, WIDE, "-fno-default-integer-8", "-showme:libs").stdout)


if __name__ == "__main__":
    unittest.main()
