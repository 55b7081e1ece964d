"""fortran_modules.py SOURCE_ROOT OUTPUT_FOLDER: fills in mpif.h and the sources of the modules.

The modules only declare: the procedures themselves are in C, from fortran_entries.py.
Those for 8-byte INTEGERs go in the subfolder i8.
"""

import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path

from fortran_table import HANDLES, STRINGS, Bindings, Constant, Form, read_bindings
from table import Parameter, c_type_name, write_if_changed

NUMBERS = {
    "int": "integer",
    "MPI_Aint": "integer(MPI_ADDRESS_KIND)",
    "MPI_Count": "integer(MPI_COUNT_KIND)",
    "MPI_Offset": "integer(MPI_OFFSET_KIND)",
    "double": "real(selected_real_kind(15))",
}
TYPES = {
    "logical": "logical",
    "value": NUMBERS["MPI_Aint"],
    "old_value": "integer",
    "Fint": "integer",
    "F08_status": "type(MPI_Status)",
}
ANY_TYPE_AND_RANK = ("!GCC$ ATTRIBUTES NO_ARG_CHECK :: ", "!DEC$ ATTRIBUTES NO_ARG_CHECK :: ", "!DIR$ IGNORE_TKR ")

# With INTEGERs of the other width the first line names no kind, and the compiler's next complaint spells the name out.
GUARDS = {
    False: "integer(8-kind(0)),parameter::WEFT_INTEGER_8_NEEDS_MPIFORT=kind(0)\n"
    "integer,parameter::MPI_INTEGER_KIND=WEFT_INTEGER_8_NEEDS_MPIFORT",
    True: "integer(2*kind(0)-8),parameter::WEFT_I8_NEEDS_INTEGER_8=kind(0)\n"
    "integer,parameter::MPI_INTEGER_KIND=WEFT_I8_NEEDS_INTEGER_8",
}


@dataclass(frozen=True)
class Dialect:
    f08: bool = False
    subarrays: bool = False  # buffers are passed by descriptor
    c_ptr: bool = False  # addresses are TYPE(C_PTR)
    wide: bool = False  # INTEGERs have 8 bytes
    flang: bool = False  # buffers are scalars, since flang lets no element of a pointer array begin an array


def is_choice(p: Parameter, dialect: Dialect) -> bool:
    """Whether the argument may be of any type and rank."""
    is_address = p.kind == "pointer" and p.name != "baseptr" and not p.name.startswith("logical_")
    return p.kind == "buffer" or (is_address and not dialect.f08)


def type_of(p: Parameter, form: Form, dialect: Dialect) -> str:
    if is_choice(p, dialect):
        return "type(*)"
    if p.kind == "pointer":
        return "logical" if p.name.startswith("logical_") else "type(c_ptr)" if dialect.c_ptr else NUMBERS["MPI_Aint"]
    if p.kind in STRINGS:
        return f"character(len={''.join(p.dimensions) if dialect.f08 and any(p.dimensions) else '*'})"
    if p.is_callback:
        return f"procedure({c_type_name(p.kind, form.large)})" if dialect.f08 else "external"
    if p.kind in (*HANDLES, "Status"):
        return f"type(MPI_{p.kind})" if dialect.f08 else "integer"
    return TYPES.get(p.kind) or NUMBERS[c_type_name(p.kind, form.large)]


def shape_of(p: Parameter, dialect: Dialect) -> list[str]:
    if is_choice(p, dialect):
        return [".."] if dialect.subarrays else [] if dialect.flang else ["*"]
    if p.kind in STRINGS:
        return {"string": [], "strings": ["*"], "string_lists": ["count", "*"]}[p.kind]
    if p.kind == "Fint":
        return ["MPI_STATUS_SIZE"]
    shape = [size if size.isdigit() or (size and dialect.f08) else "*" for size in reversed(p.dimensions)]
    return ["MPI_STATUS_SIZE", *shape] if p.kind == "Status" and not dialect.f08 else shape


def attributes_of(p: Parameter, form: Form, dialect: Dialect) -> list[str]:
    if "callback" in form.procedure.flags:
        return ["value"] * (p.kind == "pointer" and dialect.f08)
    if p.is_callback or not dialect.f08:
        return ["intent(in)"] * (p.is_input and not p.is_callback and not is_choice(p, dialect))
    may_be_sentinel = p.kind in ("Status", "weight") or p.name == "array_of_errcodes"
    if p.kind == "buffer":
        intent = "in" if p.is_input and "mutable" not in p.marks and p.name not in ("location", "base") else None
    else:
        intent = "in" if p.is_input else "inout" if "inout" in p.marks else None if may_be_sentinel else "out"
    return [f"intent({intent})"] * bool(intent) + ["asynchronous"] * ("async" in p.marks)


def declaration(p: Parameter, form: Form, dialect: Dialect) -> list[str]:
    shape = ", ".join(shape_of(p, dialect))
    # Without TARGET, gfortran optimises as if the library forgot a buffer's address when the call returns.
    outlives_call = p.kind == "buffer" and ("async" in p.marks or p.name == "location")
    specification = ", ".join(
        [type_of(p, form, dialect), *attributes_of(p, form, dialect), *["target"] * outlives_call]
    )
    unchecked = is_choice(p, dialect) and not dialect.subarrays
    directives = [directive + p.name for directive in ANY_TYPE_AND_RANK[-1 if dialect.flang else 0 :]] * unchecked
    return [*directives, f"{specification} :: {p.name}{f'({shape})' if shape else ''}"]


def indent(lines: list[str]) -> list[str]:
    return [f"  {line}" for line in lines]


def interface_body(name: str, form: Form, dialect: Dialect) -> list[str]:
    is_callback = "callback" in form.procedure.flags
    ierror = "ierr" if form.procedure.name in ("Copy_function", "Delete_function") else "ierror"
    names = [p.name for p in form.parameters] + [ierror] * form.has_ierror
    # Scalars come first, because they give the sizes of arrays.
    ordered = sorted(form.parameters, key=lambda p: bool(p.dimensions) or p.kind in STRINGS)
    lines = ["import", "implicit none", *(line for p in ordered for line in declaration(p, form, dialect))]
    if form.has_ierror:
        # Without it, this form would look like the default one with it.
        is_needed = dialect.wide and form.name == "MPI_Type_get_envelope_c"
        attributes = ", optional" * (not is_needed) + ", intent(out)" if dialect.f08 and not is_callback else ""
        lines.append(f"integer{attributes} :: {ierror}")
    result = NUMBERS.get(c_type_name(form.procedure.returns or "void", False))
    if result:
        lines.append(f"{result} :: {name}")
    unit = "function" if result else "subroutine"
    heading = " &\n        ".join(textwrap.wrap(f"{unit} {name}({', '.join(names)})", 110))
    return [heading, *indent(lines), f"end {unit}"]


def block(heading: str, bodies: list[list[str]]) -> list[str]:
    return [heading, *(line for body in bodies for line in indent(body)), "end interface"]


def mpi_interfaces(bindings: Bindings, flang: bool) -> list[str]:
    forms = [form for form in bindings.procedures if not form.large]
    named = [(prefix + form.name, form) for form in forms for prefix in ("", "P")]
    named += [(name, form) for name, form in bindings.predefined_callbacks.items() if not form.large]
    lines = []
    for name, form in named:
        bodies = [interface_body(name, form, Dialect(flang=flang))]
        if form.has_c_ptr_twin:
            bodies.append(interface_body(f"{name}_cptr", form, Dialect(c_ptr=True, flang=flang)))
        lines += block(f"interface {name}" if form.has_c_ptr_twin else "interface", bodies)
    return lines


def f08_interfaces(bindings: Bindings, subarrays: bool, wide: bool) -> list[str]:
    dialect = Dialect(f08=True, subarrays=subarrays, c_ptr=True, wide=wide)
    types = [interface_body(form.name, form, dialect) for form in bindings.callback_types if form.in_f08]
    predefined = [interface_body(n, form, dialect) for n, form in bindings.predefined_callbacks.items() if form.in_f08]
    generics: dict[str, list[list[str]]] = {}
    for form in filter(lambda form: form.in_f08, bindings.procedures):
        suffix = "_f08ts" if subarrays and form.has_buffer else "_f08"
        for prefix in ("", "P"):
            # Procedure arguments do not tell the specifics of a generic apart.
            generic = prefix + form.procedure.c_name(form.has_large_callback)
            generics.setdefault(generic, []).append(interface_body(prefix + form.name + suffix, form, dialect))
    procedures = [line for name, bodies in generics.items() for line in block(f"interface {name}", bodies)]
    return block("abstract interface", types) + block("interface", predefined) + procedures


def parameter(constant: Constant, typed: bool = False) -> str:
    if typed:
        return f"type(MPI_{constant.kind}), parameter :: {constant.name} = MPI_{constant.kind}({constant.value})"
    kind = NUMBERS["MPI_Offset" if constant.kind == "Offset" else "int"]
    return f"{kind},parameter::{constant.name}={constant.value}"  # with blanks, some would pass column 72


def for_each_handle(template: str) -> str:
    """Repeats each paragraph that mentions @HANDLE@, for each kind of handle."""
    parts = template.split("\n\n")
    return "\n\n".join(
        "\n".join(part.replace("@HANDLE@", f"MPI_{kind}") for kind in HANDLES) if "@HANDLE@" in part else part
        for part in parts
    )


def fill(template: str, parts: dict[str, list[str]]) -> str:
    """Replaces each line that is a placeholder with its lines, at its indentation."""
    lines = []
    for line in for_each_handle(template).splitlines():
        margin = line[: len(line) - len(line.lstrip())]
        lines += [margin + part for part in parts.get(line.strip(), [line.strip()])]
    return "\n".join(lines) + "\n"


def write_all(root: Path, output: Path, wide: bool) -> None:
    bindings = read_bindings(root, wide)
    handles = [constant for constant in bindings.constants if constant.kind in HANDLES]
    shared = {
        "@CONSTANTS@": [parameter(constant) for constant in bindings.constants if constant not in handles],
        "@INTEGER_HANDLES@": [parameter(constant) for constant in handles],
        "@TYPED_HANDLES@": [parameter(constant, typed=True) for constant in handles],
        "@CALLBACKS@": [f"external {name}" for name, form in bindings.predefined_callbacks.items() if not form.large],
    }
    for fragment in ("kinds", "sentinels"):
        text = (root / f"src/f77/{fragment}.inc").read_text()
        text = text.replace("@INTEGER_KIND@", GUARDS[wide]).replace("@WIDE@", "wide_" * wide)
        shared[f"@{fragment.upper()}@"] = text.splitlines()

    def write(name: str, template: str, parts: dict[str, list[str]]) -> None:
        write_if_changed(output / name, fill((root / "src" / template).read_text(), shared | parts))

    write("mpif.h", "f77/mpif.h.in", {})
    write("weft_shared.f90", "f90/weft_shared.f90.in", {})
    for name, flang in (("mpi.f90", False), ("mpi_flang.f90", True)):
        write(name, "f90/mpi.f90.in", {"@INTERFACES@": mpi_interfaces(bindings, flang)})
    for name, subarrays in (("mpi_f08_gfortran.f90", True), ("mpi_f08_flang.f90", True), ("mpi_f08.f90", False)):
        supported = f"logical, parameter :: MPI_SUBARRAYS_SUPPORTED = .{str(subarrays).lower()}."
        parts = {"@INTERFACES@": f08_interfaces(bindings, subarrays, wide), "@SUBARRAYS@": [supported]}
        write(name, "f90/mpi_f08.f90.in", parts)


if __name__ == "__main__":
    write_all(Path(sys.argv[1]), Path(sys.argv[2]), wide=False)
    write_all(Path(sys.argv[1]), Path(sys.argv[2]) / "i8", wide=True)
