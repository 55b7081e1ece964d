"""manual.py SOURCE_ROOT OUTPUT_FOLDER VERSION: writes the manual pages of the calls, the commands and the settings."""

import re
import sys
import textwrap
from pathlib import Path

from fortran_modules import Dialect, interface_body
from fortran_table import Form, read_bindings
from summaries import read_summaries, summary_of
from table import Procedure, read_table, write_if_changed

ALIASES = {"mpiexec": ("mpirun",), "mpicc": ("mpicxx", "mpic++", "mpifort", "mpif90", "mpif77")}
C_STRING = r'"(?:[^"\\]|\\.)*"'


def escape(text: str) -> str:
    return text.replace("\\", "\\e").replace("-", "\\-")


def verbatim(heading: str, blocks: list[list[str]]) -> list[str]:
    text = "\n\n".join("\n".join(block) for block in blocks)
    return [f".SS {heading}", ".nf", escape(text), ".fi"] if len(blocks) > 1 else []


def c_synopsis(procedure: Procedure) -> list[str]:
    def wrapped(large: bool) -> list[str]:
        signature = procedure.c_signature(procedure.c_name(large), large).replace(" ", "\0").replace(",\0", ", ")
        return [line.replace("\0", " ") for line in textwrap.wrap(f"{signature};", 70, subsequent_indent="    ")]

    forms = () if "no_c" in procedure.flags else procedure.forms
    return verbatim("C", [["#include <mpi.h>"], *map(wrapped, forms)])


def fortran_synopsis(heading: str, use: str, forms: list[Form], dialect: Dialect) -> list[str]:
    def declaration(form: Form) -> list[str]:
        name = form.procedure.c_name(form.has_large_callback)
        first, *rest, _ = interface_body(name, form, dialect)
        wrapped = textwrap.wrap(re.sub(r" &\s+", " ", first), 68, subsequent_indent="      ")
        return [" &\n".join(wrapped), *(line for line in rest if "::" in line and not line.lstrip().startswith("!"))]

    return verbatim(heading, [[use], *map(declaration, forms)])


def result_of(procedure: Procedure) -> list[str]:
    if procedure.returns:
        return []
    if "tool" in procedure.flags:
        return [".SH RETURN VALUE", "MPI_SUCCESS, or an MPI_T_ERR_ code. No error handler is called."]
    return [
        ".SH RETURN VALUE",
        "MPI_SUCCESS, or a code that MPI_Error_string explains. An error first goes to the error handler, which",
        "by default ends the job, except for files.",
    ]


def page_of(procedure: Procedure, summary: str, forms: list[Form], version: str) -> str:
    name = procedure.c_name(False)
    in_f08, default = [form for form in forms if form.in_f08], [form for form in forms if not form.large]
    authority = "The MPI Forum's draft on fault tolerance" if "extension" in procedure.flags else "The MPI standard"
    lines = [
        f'.TH {name} 3 "" "Weft {version}" "{procedure.topic.partition(",")[0]}"',
        ".SH NAME",
        f"{name} \\- {escape(summary)}",
        ".SH SYNOPSIS",
        *c_synopsis(procedure),
        *fortran_synopsis("Fortran 2008", "use mpi_f08", in_f08, Dialect(f08=True, subarrays=True, c_ptr=True)),
        *fortran_synopsis("Fortran", "use mpi  ! or include 'mpif.h'", default, Dialect()),
        *result_of(procedure),
        ".SH SEE ALSO",
        f"{authority} defines this call.",
        ".BR mpicc (1),",
        ".BR mpiexec (1)",
    ]
    return "\n".join(lines) + "\n"


def rows_of(table: Path, macro: str) -> list[list[str]]:
    """The arguments of each use of a C macro. Adjacent strings are joined, and NULL is empty."""
    argument = rf"(?:{C_STRING}\s*)+|\w+"
    return [
        [
            "".join(part[1:-1] for part in re.findall(C_STRING, word)) if word[0] == '"' or word == "NULL" else word
            for word in re.findall(argument, arguments)
        ]
        for arguments in re.findall(rf"^{macro}\((.*?)\)$", table.read_text(), re.MULTILINE | re.DOTALL)
    ]


def item(tag: str, text: str) -> str:
    return f".TP\n.B {escape(tag.strip())}\n\\&{escape(text)}"


def options(root: Path) -> str:
    def spelled(names: str) -> str:
        return ", ".join("-" * (1 + (len(name) > 2)) + name for name in names.split("|"))

    rows = rows_of(root / "src/tools/mpiexec/options.def", "OPTION")
    return "\n".join(item(f"{spelled(names)} {values}", text) for names, values, _, text in rows if text)


def settings(root: Path) -> str:
    return "\n".join(
        item(f"WEFT_{name}={choices or kind}", text + (f" The default is {default}." if default else ""))
        for _, name, kind, default, choices, _, text in rows_of(root / "src/base/settings.def", "SETTING")
    )


def main(root: Path, output: Path, version: str) -> None:
    def write(name: str, section: str, text: str, aliases: tuple[str, ...]) -> None:
        write_if_changed(output / f"man{section}/{name}.{section}", text)
        for alias in aliases:
            write_if_changed(output / f"man{section}/{alias}.{section}", f".so man{section}/{name}.{section}\n")

    summaries, fortran = read_summaries(root), read_bindings(root).procedures
    for procedure in (p for p in read_table(root) if "callback" not in p.flags):
        name = procedure.c_name(False)
        summary = summary_of(procedure.name, name.removesuffix(procedure.name), summaries)
        page = page_of(procedure, summary, [form for form in fortran if form.procedure.name == procedure.name], version)
        write(name, "3", page, tuple(map(procedure.c_name, procedure.forms[1:])))

    parts = {"@VERSION@": version, "@OPTIONS@": options(root), "@SETTINGS@": settings(root)}
    for template in (root / "docs/man").glob("*.in"):
        name, _, section = template.stem.rpartition(".")
        write(name, section, re.sub("@[A-Z]+@", lambda m: parts[m[0]], template.read_text()), ALIASES.get(name, ()))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3])
