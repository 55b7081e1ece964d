"""A site's defaults, and the manual pages."""

import re
import shutil
import unittest

from harness import BUILD, SOURCE, LaunchTest

INFO = BUILD / "bin/weft-info"


class Defaults(LaunchTest):
    def settings(self, text, status=0, **env):
        self.write("site.conf", text)
        return self.command(INFO, "settings", env={"WEFT_SITE_FILE": "site.conf", **env}, status=status)

    def test_lines_as_people_type_them(self):
        for line in ("WEFT_EAGER_LIMIT=8k", " weft_eager_limit = 8 KiB # why\r", 'export WEFT_EAGER_LIMIT="8k"'):
            result = self.settings(f"\ufeff# Ours\r\n\r\nWEFT_EAGER_LIMIT=1k\n{line}")
            self.assertIn("WEFT_EAGER_LIMIT=8k (from site.conf, line 4;", result.stdout)
            self.assertEqual(result.stderr, "")

    def test_the_user_comes_first(self):
        shown = self.settings("WEFT_LANES=2\nWEFT_SHM=no\nFI_PROVIDER=tcp\n", WEFT_LANES="4", WEFT_SHM="").stdout
        self.assertIn("WEFT_LANES=4 (from the environment;", shown)
        self.assertIn("WEFT_SHM=0 (from site.conf, line 2;", shown)
        self.assertIn("FI_PROVIDER=tcp (from site.conf, line 3)", shown)

    def test_bad_lines_are_named_and_the_others_count(self):
        result = self.settings("WEFT_SHM=2\nWEFT_LANES=2\nWEFT_VERBOS=1\nfast\nWEFT_DEVICE='a\n", status=1)
        self.assertRegex(
            result.stderr,
            r"(?s)site.conf, line 1, .*WEFT_SHM has the bad value.*line 3, .*WEFT_VERBOSE\?.*line 4, .*line 5, .*NAME=",
        )
        self.assertRegex(result.stdout, r"(?s)WEFT_LANES=2 \(from.*WEFT_SHM=1\n")
        self.assertIn("cannot read none", self.settings("", status=1, WEFT_SITE_FILE="none").stderr)

    def test_a_job_takes_them_and_warns_once(self):
        self.write("site.conf", "WEFT_VERBOSE=1\nWEFT_SHM=0\nFI_PROVIDER=tcp\nnonsense\n")
        result = self.mpiexec("-n", 2, BUILD / "examples/heat", 16, 1, env={"WEFT_SITE_FILE": "site.conf"})
        self.assertRegex(result.stderr, "rank 1 .*tcp")
        self.assertEqual(result.stderr.count("site.conf, line 4"), 1)


class Manual(LaunchTest):
    def test_every_function_of_the_header_has_a_page(self):
        names = set(re.findall(r"^\w+ (MPIX?_\w+)\(", (BUILD / "include/mpi.h").read_text(), re.MULTILINE))
        self.assertGreater(len(names), 664)
        self.assertEqual(names - {page.stem for page in (BUILD / "share/man/man3").iterdir()}, set())

    def test_pages_are_formatted(self):
        def page(name):
            result = self.command("man", "--warnings", "-M", BUILD / "share/man", name)
            self.assertEqual(result.stderr, "")
            return result.stdout

        self.assertRegex(page("MPI_Isend_c"), r"(?s)sends a\s+message.*MPI_Count count.*type\(MPI_Comm\).*mpif.h")
        self.assertIn("--timeout TIME", page("mpirun"))
        self.assertIn("WEFT_EAGER_LIMIT=SIZE", page("weft.conf"))

    def test_a_procedure_needs_a_body_and_a_summary(self):
        tree = self.scratch / "tree"
        for part in ("src/api", "src/base", "include"):
            shutil.copytree(SOURCE / part, tree / part)
        with (tree / "src/api/procedures.txt").open("a") as table:
            table.write("Comm_polish(Comm comm)\n")
        for generator, complaint in (("c_entries", "api_comm_polish"), ("manual", "MPI_Comm_polish")):
            script = SOURCE / f"scripts/generate/{generator}.py"
            self.assertIn(complaint, self.command("python3", "-B", script, tree, "out", "1", status=1).stderr)


if __name__ == "__main__":
    unittest.main()
