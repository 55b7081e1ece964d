"""What of recovery is the same on every route: the example, the Fortran bindings, and what mpiexec says."""

import os
import unittest

from harness import BUILD, LaunchTest


class Recovery(LaunchTest):
    def test_the_example_loses_two_ranks_and_gets_the_right_answer(self):
        result = self.mpiexec("--keep-going", "-n", 4, BUILD / "examples/resilient_heat", 40, 300, 1, 3, status=137)
        self.assertRegex(result.stdout, r"\n2 ranks go on from step 200\n.*\npassed\n$")

    def test_what_ends_the_job_is_not_hidden_by_an_earlier_death(self):
        result = self.mpiexec("--keep-going", "-n", 3, BUILD / "tests/system/failures/survivors", "giving_up", status=5)
        self.assert_one_message(result, "(?s)MPI_Abort with the code 5.*had gone on without rank 2: killed by SIGKILL")

    def test_each_fortran_binding(self):
        for binding in os.environ["BINDINGS"].split():
            with self.subTest(binding=binding):
                program = BUILD / f"tests/system/failures/recovering_{binding}"
                result = self.mpiexec("--with-ft", "ulfm", "-n", 3, program, status=137)
                self.assertEqual(result.stdout.split(), ["survived"] * 2, result.stderr)


if __name__ == "__main__":
    unittest.main()
