"""Reads src/api/procedures.txt, the one table of MPI's procedures.

An entry is `Name(parameters) [-> type] [flags] [= body]`, continued on indented lines. The comment above a
group of entries is their topic.

A parameter is `[marks] type name[length]`. Its marks:
    out, inout    its direction; without one it is read only
    mutable       an input that C does not declare const
    byref         a scalar input that C passes by address
    async         a buffer that stays in use after the call returns
    root          significant only at the root
    large_only    present only in the `_c` form
    c_only        absent from Fortran

The types count, disp and span are wider in the `_c` form (see WIDTHS). A procedure's flags:
    callback      a function type, not a procedure
    hot           gets an entry point that skips the guard when nothing needs it
    in_lane       needs only the lock of the lane of its communicator, window, message or requests
    unlocked      reads only what never changes, so that it need not stop any lane
    anytime       may be called before MPI is initialised and after it is finalised
    tool          belongs to MPI_T, which returns its errors and has no Fortran
    knows_form    its body takes a last argument that says whether the `_c` form was called
    two_bodies    the `_c` form has a body of its own
    beyond_abi    is not part of the standard ABI
    extension     is not part of the standard, and so is named MPIX_
    no_c, no_fortran, no_f08
"""

import re
from dataclasses import dataclass
from pathlib import Path

WIDTHS = {"count": ("int", "MPI_Count"), "disp": ("int", "MPI_Aint"), "span": ("MPI_Aint", "MPI_Count")}
INTEGERS = {"int", "index", "logical", "weight"}
ADDRESSES = {"buffer", "pointer", "value", "old_value"}
PLAIN = {"string": "char", "strings": "char *", "string_lists": "char **", "double": "double", "void": "void"}
LARGE_CALLBACKS = {"User_function", "Datarep_conversion_function"}


def c_type_name(kind: str, large: bool) -> str:
    """The C type of one element of a parameter of this kind."""
    if kind in WIDTHS:
        return WIDTHS[kind][large]
    if kind in INTEGERS:
        return "int"
    if kind in ADDRESSES:
        return "void"
    return PLAIN.get(kind) or f"MPI_{kind}{'_c' if large and kind in LARGE_CALLBACKS else ''}"


@dataclass(frozen=True)
class Parameter:
    name: str
    kind: str
    marks: frozenset[str]
    dimensions: tuple[str, ...]

    @property
    def is_input(self) -> bool:
        return not self.marks & {"out", "inout"}

    @property
    def is_array(self) -> bool:
        return bool(self.dimensions) and self.kind != "string"

    @property
    def is_callback(self) -> bool:
        return self.kind.endswith("_function")

    def c_declaration(self, large: bool) -> str:
        element = c_type_name(self.kind, large)
        readable = self.is_array or self.kind in ("buffer", "string", "Status", "F08_status")
        if readable and self.is_input and "mutable" not in self.marks:
            element = f"const {element}"
        if self.kind == "weight":  # were it declared as an array, compilers would warn of MPI_UNWEIGHTED
            return f"{element} *{self.name}"
        if self.is_array:
            return f"{element} {self.name}[]" + "".join(f"[{size}]" for size in self.dimensions[1:])
        if self.kind.startswith("string"):
            return f"{element}{' *' if self.kind == 'string' else '**' if 'inout' in self.marks else '*'}{self.name}"
        by_address = readable or self.is_callback or self.kind in ADDRESSES or "byref" in self.marks
        return f"{element} {'*' if by_address or not self.is_input else ''}{self.name}"


@dataclass(frozen=True)
class Procedure:
    name: str
    parameters: tuple[Parameter, ...]
    variadic: bool
    returns: str | None
    flags: frozenset[str]
    shared_body: str | None
    topic: str

    @property
    def forms(self) -> tuple[bool, ...]:
        """The values of `large` for which the procedure exists."""
        widens = any(p.kind in WIDTHS or p.kind in LARGE_CALLBACKS for p in self.parameters)
        return (False, True) if widens else (False,)

    def c_name(self, large: bool) -> str:
        return f"MPI{'X' * ('extension' in self.flags)}_{self.name}{'_c' if large else ''}"

    def body(self, large: bool) -> str:
        """The hand-written C function that does the work."""
        return self.shared_body or f"api_{self.name.lower()}{'_c' if large and 'two_bodies' in self.flags else ''}"

    def c_parameters(self, large: bool) -> list[Parameter]:
        return [p for p in self.parameters if large or "large_only" not in p.marks]

    def c_signature(self, name: str, large: bool) -> str:
        parameters = [p.c_declaration(large) for p in self.c_parameters(large)] + ["..."] * self.variadic
        return f"{c_type_name(self.returns or 'int', large)} {name}({', '.join(parameters) or 'void'})"


def parse_parameter(text: str) -> Parameter:
    *marks, kind, declarator = text.split()
    dimensions = tuple(re.findall(r"\[(.*?)\]", declarator))
    return Parameter(declarator.partition("[")[0], kind, frozenset(marks), dimensions)


def parse_procedure(text: str, topic: str) -> Procedure:
    match = re.fullmatch(r"(\w+)\((.*)\)(?: -> (\w+))?([\w ]*?)(?: = (\w+))?", text)
    if not match:
        raise ValueError(f"expected `Name(parameters) [-> type] [flags] [= body]`, found: {text}")
    name, listed, returns, flags, body = match.groups()
    parameters = tuple(parse_parameter(p) for p in listed.split(", ") if p not in ("", "..."))
    return Procedure(name, parameters, listed.endswith("..."), returns, frozenset(flags.split()), body, topic)


def read_table(root: Path) -> list[Procedure]:
    text = re.sub(r"\n +", " ", (root / "src/api/procedures.txt").read_text())
    procedures, topic = [], ""
    for line in filter(None, text.splitlines()):
        if line.startswith("#"):
            topic = line.lstrip("# ")
        else:
            procedures.append(parse_procedure(line, topic))
    return procedures


def write_if_changed(path: Path, text: str) -> None:
    """Leaves an unchanged file alone, so that nothing is compiled again for it."""
    if not path.exists() or path.read_text() != text:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
