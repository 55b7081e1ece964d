"""Holds the tables of src/abi against the headers and libraries of the MPIs that they describe."""

import re
import sys
import tempfile
import unittest
from pathlib import Path

from harness import BUILD, SOURCE
from installations import TRANSLATED, output_of

sys.path.insert(0, str(SOURCE / "scripts/generate"))

from abi_table import families, is_symbol, read_abi  # noqa: E402

WEFTS_HEADER = (SOURCE / "include/mpi.h.in").read_text()
WEFTS = dict(
    re.findall(r"^(?:#define| +) ?MPI_(\w+) (?:= )?\(?(?:\([^)]*\))?(-?\w+)\)?,?$", WEFTS_HEADER, re.MULTILINE)
)

# What a program never hands to the library, what is checked elsewhere, and second names.
NOT_TRANSLATED = re.compile(
    r".*VERSION|BSEND_OVERHEAD|F_.*|.*_FN(_NULL.*)?|COMBINER_.*(VECTOR|INDEXED|STRUCT)_INTEGER|LONG_LONG_INT|C_COMPLEX"
    r"|MAX_(INFO_VAL|STRINGTAG_LEN|PSET_NAME_LEN)"
)

# Debian's MPICH has no such type, and calls it MPI_DATATYPE_NULL.
ABSENT = {("debian-mpich", "INTEGER16")}

TABLES = [(installation, read_abi(SOURCE / f"src/abi/{installation.table}.table")) for installation in TRANSLATED]


def number(text):
    value = int(text, 0)
    return value - 2**32 if 2**31 <= value < 2**32 else value


class Tables(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.scratch = Path(scratch.name)

    def run_program(self, compiler, name, source, *flags):
        """The program's lines of `name value`, and the addresses of its symbols."""
        program = self.scratch / "program"
        (self.scratch / name).write_text(source)
        output_of(compiler, "-w", "-fno-pie", "-no-pie", name, "-o", program, *flags, cwd=self.scratch)
        symbols = {
            line.split()[2]: int(line[:16], 16) for line in output_of("nm", "--defined-only", program).splitlines()
        }
        return {name: int(value) for name, value in map(str.split, output_of(program).splitlines())}, symbols

    def check(self, installation, name, actual, wanted, symbols):
        symbol, _, offset = wanted.partition("+")
        expected = symbols.get(symbol, -1) + int(offset or 0) if is_symbol(wanted) else number(wanted)
        if (installation.name, name) not in ABSENT:
            self.assertEqual(actual, expected, f"{installation.name}: MPI_{name} is not {wanted}")

    def check_c(self, installation, abi):
        prelude = "#define OMPI_OMIT_MPI1_COMPAT_DECLS 0\n#include <mpi.h>\n#include <stddef.h>\n#include <stdio.h>\n"
        header = output_of("gcc", "-E", "-dD", f"-I{installation.include}", "-", input=prelude)
        sections = [*families(abi).values(), abi["address"], abi["limit"]]
        listed = {name: value[0] for section in sections for name, value in section.items()}
        wanted = {name: value for name, value in WEFTS.items() if not NOT_TRANSLATED.fullmatch(name)} | listed
        names = [
            name for name in wanted if re.search(rf"\bMPI_{name}\b", header) and f"MPI_{name}" not in abi["pointers"]
        ]
        fields = {"source": "MPI_SOURCE", "tag": "MPI_TAG", "error": "MPI_ERROR"}
        fields |= (
            {"bytes": "_ucount", "cancelled": "_cancelled"} if "cancelled" in abi["status"] else {"bytes": "count_lo"}
        )
        shown = {name: f"MPI_{name}" for name in names} | {"size": "sizeof(MPI_Status)"}
        shown |= {name: f"offsetof(MPI_Status, {field})" for name, field in fields.items()}
        wanted |= {name: value[0] for name, value in abi["status"].items()}
        body = "".join(f'printf("{name} %ld\\n", (long)({text}));\n' for name, text in shown.items())
        values, symbols = self.run_program("gcc", "c.c", f"{prelude}int main() {{ {body} }}", *installation.flags)
        self.assertGreater(len(values), 280)
        for name, value in values.items():
            self.check(installation, name, value, wanted[name], symbols)

    def test_c(self):
        """A constant that the table leaves out must be as in Weft."""
        for installation, abi in TABLES:
            self.check_c(installation, abi)

    def check_fortran(self, installation, abi, part, prelude, names):
        wanted = {name: value[1] for section in families(abi).values() for name, value in section.items()}
        shown = {name: f"transfer(MPI_{name}, 0)" for name in wanted if f"MPI_{name}" in names}
        shown |= {name: f"loc(MPI_{name})" for name in abi["address"] if f"MPI_{name}" in names}
        wanted |= {name: value[part] for name, value in abi["address"].items()}
        shown["size"], wanted["size"] = "4 * MPI_STATUS_SIZE", abi["status"]["size"][0]
        body = "".join(f"print *, '{name} ', {text}\n" for name, text in shown.items())
        libraries = {"mpich": ["-lmpichfort"], "openmpi": ["-lmpi_usempif08"]}[installation.table] * (part == 2)
        flags = [
            f"-I{installation.modules or installation.include}",
            "-fallow-invalid-boz",
            *libraries,
            *installation.flags,
        ]
        values, symbols = self.run_program("gfortran", "f.f90", f"{prelude}\n{body}end", *flags)
        self.assertGreater(len(values), 200)
        for name, value in values.items():
            self.check(installation, name, value, wanted[name], symbols)

    def test_fortran(self):
        for installation, abi in TABLES:
            headers = "".join(path.read_text() for path in installation.include.glob("mpif*.h"))
            names = set(re.findall(r"\w+", re.sub(r"!.*", "", headers).upper()))
            self.check_fortran(installation, abi, 1, "implicit none\ninclude 'mpif.h'", names)
            if installation.modules:
                self.check_fortran(installation, abi, 2, "use mpi_f08\nimplicit none", names)

    def test_what_the_translation_assumes_of_every_abi(self):
        for _, abi in TABLES:
            in_c = {name: int(value[0]) for name, value in abi["address"].items()}
            self.assertLessEqual(max(map(abs, in_c.values())), 16)
            self.assertEqual(in_c["STATUS_IGNORE"], in_c["STATUSES_IGNORE"])
            self.assertTrue(all(number(value[0]) < 0 for value in (abi["rank"] | abi["tag"]).values()))

    def test_every_public_name_resolves(self):
        public = re.compile(r"P?MPIX?_[A-Z][a-z0-9_]*[a-z](?<!_f)|MPI_T_[a-z]\w+|p?mpi[rx]?_\w*[^_]_|OMPI_C_\w+")

        def exported(*files):
            lines = output_of("nm", "-D", "--defined-only", *files).splitlines()
            return {line.split()[2] for line in lines if line.count(" ") == 2}

        for installation, _ in TABLES:
            files = [
                path for path in installation.lib.glob(f"lib{installation.library}*.so") if path.name != "libmpi_abi.so"
            ]
            missing = exported(*files) - exported(
                *(BUILD / f"lib/libweft_{name}.so" for name in (installation.table, "commons"))
            )
            self.assertEqual(
                {name for name in missing if public.fullmatch(name) and "PMPIX" not in name.upper()}, set()
            )


if __name__ == "__main__":
    unittest.main()
