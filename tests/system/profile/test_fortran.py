"""The profile finds the program's line behind a binding."""

import unittest

from profiles import ON, ProfileTest


class Fortran(ProfileTest):
    def test_sites_are_told_apart(self):
        text = self.play("system/profile/two_sites", ranks=2, env=ON).stderr
        calls = [self.site(text, word, "two_sites.f90")["calls"] for word in ("often", "seldom")]
        self.assertEqual(calls, [600, 200])


if __name__ == "__main__":
    unittest.main()
