"""The compiler wrappers and weft-info."""

import unittest

from harness import BUILD, SOURCE, LaunchTest

BIN = BUILD / "bin"


class Wrappers(LaunchTest):
    def show(self, wrapper, *arguments, **env):
        line = self.command(BIN / wrapper, *arguments, env=env).stdout
        return self.command("sh", "-c", f"printf '%s\\n' {line}").stdout.splitlines()

    def test_show_gives_the_whole_command(self):
        words = self.show("mpicc", "-show", "a b.c", '-DTEXT="$x"')
        self.assertEqual(words[1:5], [f"-I{BUILD}/include", "a b.c", '-DTEXT="$x"', f"-L{BUILD}/lib"])
        self.assertEqual(words[-1], "-lmpi_abi")
        self.assertEqual(self.show("mpif90", "--showme:link")[-2:], ["-lmpi_fortran", "-lmpi_abi"])
        self.assertEqual(self.show("mpicxx", "-showme:compile"), [f"-I{BUILD}/include"])

    def test_no_libraries_without_linking(self):
        for arguments in ("-c a.c", "-E a.c", "-v"):
            self.assertNotIn("-lmpi_abi", self.show("mpicc", "-cc=echo", *arguments.split()))
        self.assertIn("-lmpi_abi", self.show("mpicc", "-cc=echo", "-MD", "a.c"))

    def test_compiler_overrides(self):
        self.assertEqual(self.show("mpicc", "-show", WEFT_CC=" ccache clang ")[:2], ["ccache", "clang"])
        self.assertEqual(self.show("mpicxx", "-show", "-cxx=b++", WEFT_CXX="a++")[0], "b++")
        self.assertEqual(self.show("mpif77", "-show", WEFT_FC="flang")[0], "flang")
        self.assert_one_message(self.command(BIN / "mpicc", "-cc=nothing", "a.c", status=127), "WEFT_CC")

    def test_a_cxx_program_builds_and_runs(self):
        self.write("a.cc", "#include <mpi.h>\nint main() { MPI_Init(nullptr, nullptr); return MPI_Finalize(); }\n")
        self.command(BIN / "mpicxx", "-Wall", "-Wextra", "-pedantic", "-Werror", "a.cc")
        self.mpiexec("-n", 2, "./a.out")


class Info(LaunchTest):
    def test_sections(self):
        result = self.command(BIN / "weft-info", env={"WEFT_EAGER_LIMIT": "8 KiB", "WEFT_VERBOS": "1"})
        self.assertRegex(result.stdout, "(?s)MPI 5.0.*PMIx.*hwloc://Core.*Providers.*tcp.*WEFT_EAGER_LIMIT=8k")
        self.assert_one_message(result, "Did you mean WEFT_VERBOSE")
        self.assertNotIn("Settings", self.command(BIN / "weft-info", "--version").stdout)

    def test_refusals(self):
        self.assert_one_message(self.command(BIN / "weft-info", "weather", status=2), "usage")
        self.assert_one_message(self.command(BIN / "weft-info", env={"WEFT_SHM": "2"}, status=2), "WEFT_SHM")

    def test_the_page_of_settings_is_current(self):
        page = self.command(BIN / "weft-info", "--markdown").stdout
        cure = "run `cmake --build build --target settings-page`"
        self.assertEqual(page, (SOURCE / "docs/settings.md").read_text(), cure)


if __name__ == "__main__":
    unittest.main()
