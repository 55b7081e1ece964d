"""What the table of procedures and include/mpi.h.in mean in Fortran."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

from table import LARGE_CALLBACKS, Parameter, Procedure, read_table

HANDLES = ("Comm", "Datatype", "Errhandler", "File", "Group", "Info", "Message", "Op", "Request", "Session", "Win")
STRINGS = ("string", "strings", "string_lists")

# Not in the standard: an old module of Open MPI declared them, as plain copies.
BORROWED_CALLBACKS = dict.fromkeys(("MPI_COMM_DUP_WITH_INFO_FN", "MPI_COMM_IDUP_FN"), "Comm_copy_attr_function")


@dataclass(frozen=True)
class Constant:
    name: str
    kind: str  # a handle's, "Offset" or "int"
    value: int


@dataclass(frozen=True)
class Form:
    """A procedure with default or with large counts."""

    procedure: Procedure
    large: bool = False

    @property
    def name(self) -> str:
        return self.procedure.c_name(self.large)

    @property
    def bare_name(self) -> str:
        return self.name.partition("_")[2]

    @property
    def parameters(self) -> list[Parameter]:
        """Those of Fortran, but for ierror."""
        return [p for p in self.procedure.c_parameters(self.large) if "c_only" not in p.marks]

    @property
    def has_ierror(self) -> bool:
        return not self.procedure.returns and self.procedure.name not in ("Pcontrol", "F_sync_reg")

    @property
    def has_buffer(self) -> bool:
        return any(p.kind == "buffer" for p in self.parameters)

    @property
    def in_f08(self) -> bool:
        return "no_f08" not in self.procedure.flags

    @property
    def has_c_ptr_twin(self) -> bool:
        """Whether the mpi module also takes its address as a TYPE(C_PTR)."""
        return not self.large and any(p.name == "baseptr" for p in self.parameters)

    @property
    def has_large_callback(self) -> bool:
        return self.large and any(p.kind in LARGE_CALLBACKS for p in self.parameters)

    @property
    def repeats_wide_form(self) -> bool:
        """Whether it is a large-count form that 8-byte INTEGERs make the same as the default one."""
        has_more = any("large_only" in p.marks for p in self.parameters)
        return self.large and not (has_more or self.has_large_callback or "callback" in self.procedure.flags)


def forms_of(procedure: Procedure) -> list[Form]:
    """Addresses and counts are of one kind, so a `_c` form that only turns the one into the other does not exist."""
    differs = any(p.kind in ("count", "disp", *LARGE_CALLBACKS) for p in procedure.parameters)
    return [Form(procedure), Form(procedure, True)] if differs else [Form(procedure)]


def with_integer_addresses(procedure: Procedure) -> Procedure:
    """Where MPI-1 has an MPI_Aint in C, it has a default INTEGER in Fortran."""
    narrowed = (replace(p, kind="int") if p.kind == "Aint" else p for p in procedure.parameters)
    return replace(procedure, parameters=tuple(narrowed))


def with_whole_attributes(procedure: Procedure) -> Procedure:
    """An INTEGER of 8 bytes holds any attribute."""
    widened = (replace(p, kind="value") if p.kind == "old_value" else p for p in procedure.parameters)
    return replace(procedure, parameters=tuple(widened))


@dataclass(frozen=True)
class Bindings:
    procedures: list[Form]
    callback_types: list[Form]
    predefined_callbacks: dict[str, Form]
    constants: list[Constant]


def in_fortran(name: str, kind: str, value: int) -> Constant:
    if name == "MPI_F_STATUS_SIZE":
        return Constant("MPI_STATUS_SIZE", kind, value)
    if name.startswith("MPI_F_"):  # indices into a status, which count from one
        return Constant(name.replace("_F_", "_"), kind, value + 1)
    if name.startswith("MPI_MAX_"):  # a string has no terminator
        return Constant(name, kind, value - 1)
    return Constant(name, kind, value)


def read_constants(header: str) -> list[Constant]:
    found = re.findall(r"^#define (MPIX?_(?!T_)\w+) \(?(?:\(MPI_(\w+)\))?(-?\w+)\)?$", header, re.MULTILINE)
    return [in_fortran(name, kind or "int", int(value, 0)) for name, kind, value in found]


def read_bindings(root: Path, wide: bool = False) -> Bindings:
    """`wide` is for programs whose default INTEGER has 8 bytes."""
    table = [p for p in read_table(root) if not p.flags & {"tool", "no_fortran"} and not p.name.startswith("T_")]
    if wide:
        table = [with_whole_attributes(p) for p in table]
    else:
        table = [with_integer_addresses(p) if "beyond_abi" in p.flags else p for p in table]
    forms = [form for p in table for form in forms_of(p) if not (wide and form.repeats_wide_form)]
    types = {form.name: form for form in forms if "callback" in form.procedure.flags}
    header = (root / "include/mpi.h.in").read_text()
    predefined = dict(re.findall(r"^#define (\w+) \(\(MPI_(\w+_function\w*) \*\)", header, re.MULTILINE))
    return Bindings(
        [form for form in forms if form.name not in types],
        list(types.values()),
        {name: types[f"MPI_{kind}"] for name, kind in (predefined | BORROWED_CALLBACKS).items()},
        read_constants(header),
    )
