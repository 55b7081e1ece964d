"""ULFM in the three Fortran bindings."""

import unittest

from harness import BUILD, LaunchTest


class FortranRecovery(LaunchTest):
    def test_each_binding(self):
        for binding in range(3):
            with self.subTest(binding=binding):
                program = BUILD / f"tests/system/failures/recovering_{binding}"
                result = self.mpiexec("--with-ft", "ulfm", "-n", 3, program, status=137)
                self.assertEqual(result.stdout.split(), ["survived"] * 2, result.stderr)


if __name__ == "__main__":
    unittest.main()
