"""Reads a table of src/abi, which holds the facts of one other MPI's ABI.

A table is a run of `[section] entry entry ...`. An entry is `name` or `name=value`, and a value may have parts, as in
`C/Fortran/mpi_f08`, of which a missing one is like the one before. A name stands for several with `{a,b}`, `<handle>`
(each kind of handle) or `<rank>` (each rank of an array). Constants are written without their MPI_, but
with an MPIX_. Of two that are the same in Weft, the later is what programs are given.

    [title]         what messages call the ABI
    [libraries]     the files that the translation stands in for; `*` is any text
    [status]        the size of MPI_Status, and where its fields are. Without `cancelled`, that is a bit of `bytes`.
    [Comm] ...      the predefined handles of each kind: a number, or the symbol whose address it is
    [rank] ...      the other constants, by the families of src/abi/facts.h
    [limit]         the room that programs leave for strings
    [address]       the addresses with a special meaning: a number, or a symbol and an offset
    [pointers]      exported variables, and the addresses that they hold
    [data]          exported variables of which only the address matters, and their sizes
    [commons]       the same, for Fortran's common blocks
    [f08]           the names of mpi_f08's procedures. <ts> is `ts` for one with a buffer, which is then a descriptor.
    [f08_handles]   the prefixes of the variables that hold mpi_f08's predefined handles
    [aliases]       more names, for functions of src/abi/extras.c or generated ones
    [f08_types]     gfortran's descriptions of the modules' types, and the sizes of those
    [always_large]  procedures whose plain name takes large counts
    [also_mpix]     standard procedures that are also called MPIX_
    [refused]       functions that must resolve, and end the job when called. MPIX_ names count for Fortran too.
"""

import re
from pathlib import Path

from fortran_table import HANDLES

WORDS = {
    "<handle>": ",".join(HANDLES).lower(),
    "<rank>": ",".join(["scalar", *(f"r{rank}" for rank in range(1, 16))]),
}
OTHER_SECTIONS = (
    *("title", "libraries", "status", "limit", "address", "pointers", "data", "commons"),
    *("f08", "f08_handles", "f08_types", "aliases", "always_large", "also_mpix", "refused"),
)

Section = dict[str, list[str]]


def expand(name: str) -> list[str]:
    for word, choices in WORDS.items():
        name = name.replace(word, f"{{{choices}}}")
    match = re.search(r"\{(.*?)\}", name)
    if not match:
        return [name]
    return [whole for choice in match[1].split(",") for whole in expand(name.replace(match[0], choice, 1))]


def read_abi(path: Path) -> dict[str, Section]:
    """Every section, as its names with the three parts of their values."""
    sections: dict[str, Section] = {title: {} for title in OTHER_SECTIONS}
    for title, entries in re.findall(r"\[(\w+)\]([^[]*)", re.sub(r"#.*", "", path.read_text())):
        section = sections.setdefault(title, {})
        for entry in entries.split():
            names, _, value = entry.partition("=")
            parts = value.split("/")
            section |= dict.fromkeys(expand(names), parts + parts[-1:] * (3 - len(parts)))
    return sections


def families(abi: dict[str, Section]) -> dict[str, Section]:
    """The sections that hold handles and other constants."""
    return {title: section for title, section in abi.items() if title not in OTHER_SECTIONS}


def is_symbol(value: str) -> bool:
    return value.partition("+")[0].isidentifier()
