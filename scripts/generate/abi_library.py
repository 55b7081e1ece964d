"""abi_library.py SOURCE_ROOT OUTPUT_FOLDER: writes what is particular to each ABI, from its table in src/abi.

NAME.c has its values and its exported variables, and NAME.ld gives the shared functions the names that its programs
call. libraries.def lists the files that each stands in for, and commons.c has the common blocks of all.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

from abi_entries import Entry, c_forms, fortran_entries
from abi_table import Section, families, is_symbol, read_abi
from c_entries import BANNER
from fortran_table import HANDLES, Bindings, Form, read_bindings
from table import write_if_changed

OWN_COMMON = "_Alignas(CACHE_LINE) struct fortran_sentinels PMPI_Fortran_sentinels;\n"
HANDLE_BYTES = 256  # the loader warns if an object is larger than the program's copy of it


def address(value: str) -> str:
    return value if is_symbol(value) else f"(char *){value}L"


def constant(family: str, name: str, c: str, fortran: str) -> str:
    value = f"(intptr_t){c}" if is_symbol(c) else f"(unsigned){c}" if family in HANDLES else f"(int){c}"
    wefts = name if name.startswith("MPIX_") else f"MPI_{name}"
    return f"    {{FAMILY_{family.upper()}, (intptr_t){wefts}, {value}, (int){fortran}}},"


def definitions(abi: dict[str, Section], title: str) -> Iterator[str]:
    constants = [
        (family, name, *value[:2]) for family, section in families(abi).items() for name, value in section.items()
    ]
    handles = [row for row in constants if row[0] in HANDLES]
    by_address = any(is_symbol(c) for _, _, c, _ in handles)
    sizes = {c: str(HANDLE_BYTES) for _, _, c, _ in handles if is_symbol(c)}
    for name, size in (sizes | {name: value[0] for name, value in abi["data"].items()}).items():
        yield f"DATA({name}, {size})"
    yield from (f"extern char {name}[], weft_{name}[];" for name in abi["commons"])
    for name, value in abi["pointers"].items():
        yield f"POINTER({name}, {address(value[0])})"
    for prefix in abi["f08_handles"]:
        yield from (f"INTEGER({prefix}{name.lower()}, {fortran})" for _, name, _, fortran in handles)
    yield from (f"FORTRAN_TYPE({name}, {value[0]})" for name, value in abi["f08_types"].items())
    yield from (f"REFUSED({name})" for name in abi["refused"])
    yield "\nstatic const struct constant constants[] = {"
    yield from (constant(*row) for row in constants)
    yield "};\n\nconst struct abi abi = {"
    yield f'    "{title}", {-1 if by_address else 2**32 - 1}, constants, COUNT_OF(constants),'
    yield from (f"    .status.{name} = {value[0]}," for name, value in abi["status"].items())
    yield from (f"    .limits.{name} = {value[0]}," for name, value in abi["limit"].items())
    for name, value in abi["address"].items():
        shared = f"weft_{value[1]}" if is_symbol(value[1]) else value[1]
        yield f"    .addresses[ADDRESS_{name}] = {{true, {', '.join(map(address, [*value, shared]))}}},"
    yield "};"


def spellings(name: str) -> list[str]:
    return [name.upper(), name.lower(), f"{name.lower()}_", f"{name.lower()}__"]


def f08_names(abi: dict[str, Section], form: Form, entries: list[Entry]) -> Iterator[tuple[str, str]]:
    """Its names in mpi_f08, each with the entry that suits best."""
    for pattern, (kind, *_) in abi["f08"].items():
        wanted = "f08ts" if "<ts>" in pattern and form.has_buffer else "f08"
        entry = next((entry for entry in entries if entry.variant == wanted), entries[0])
        if form.in_f08 and form.large == (kind == "large"):
            name = pattern.replace("<name>", form.procedure.name.lower()).replace("<ts>", wanted[3:])
            yield name.replace("mpi", "mpix", 1) if "extension" in form.procedure.flags else name, entry.name


def aliases(abi: dict[str, Section], root: Path, bindings: Bindings) -> Iterator[tuple[str, str]]:
    def serving(form: Form) -> Form:
        return Form(form.procedure, form.large or form.procedure.name in abi["always_large"])

    for form in c_forms(root):
        yield form.name, f"P{serving(form).name}"
        if serving(form) != form:
            yield f"P{form.name}", f"P{serving(form).name}"
    for form in bindings.procedures:
        entries = fortran_entries([serving(form)])
        in_f08 = list(f08_names(abi, form, entries))
        yield from in_f08
        names = [] if form.large else [form.name] + [f"{form.name}_cptr"] * form.has_c_ptr_twin
        if form.procedure.name in abi["also_mpix"] and not form.large:
            names.append(form.name.replace("MPI", "MPIX", 1))
            yield from ((name.replace("mpi", "mpix", 1), function) for name, function in in_f08)
            yield from ((f"{prefix}{names[-1]}", f"P{form.name}") for prefix in ("", "P"))
        yield from ((spelt, entries[0].name) for name in names for p in ("", "P") for spelt in spellings(p + name))
    for name in bindings.predefined_callbacks:
        for spelt in (*spellings(name), *spellings(f"P{name}"), f"__mpi_f08_callbacks_MOD_{name.lower()}"):
            yield spelt, f"fortran_{name[4:].lower()}"
    for name in abi["refused"]:
        in_fortran = ("_", "_f08_", "_f08ts_") if name.startswith("MPIX_") else ()
        yield from ((name.lower() + ending, name) for ending in in_fortran)
    yield from ((name, value[0]) for name, value in abi["aliases"].items())


def main(root: Path, output: Path) -> None:
    bindings, libraries, commons = read_bindings(root), [], [OWN_COMMON]
    for path in sorted((root / "src/abi").glob("*.table")):
        abi, banner = read_abi(path), f"/* Generated from src/abi/{path.name}. */\n"
        lines = definitions(abi, " ".join(abi["title"]))
        write_if_changed(output / f"{path.stem}.c", banner + '#include "abi/facts.h"\n\n' + "\n".join(lines) + "\n")
        script = "".join(f'"{name}" = {function};\n' for name, function in aliases(abi, root, bindings))
        write_if_changed(output / f"{path.stem}.ld", BANNER + script)
        libraries += [f'{{"{pattern}", "libweft_{path.stem}.so"}},\n' for pattern in abi["libraries"]]
        commons += [f"COMMON({name}, {value[0]})\n" for name, value in abi["commons"].items()]
    banner = "/* Generated from the tables of src/abi. */\n"
    write_if_changed(output / "libraries.def", banner + "".join(libraries))
    write_if_changed(output / "commons.c", banner + '#include "abi/commons.h"\n\n' + "".join(commons))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
