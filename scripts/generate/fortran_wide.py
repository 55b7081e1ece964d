"""fortran_wide.py SOURCE_ROOT OUTPUT_FOLDER: writes the C functions that programs with 8-byte INTEGERs call.

Each hands its arguments and a description of them to src/f77/wide.c, which calls a function of fortran_entries.py.
"""

import sys
from functools import cache
from pathlib import Path

from c_entries import BANNER, HOLDERS, function
from fortran_entries import convert, converted_call, entry_name, export, lengths, peers_of, signature
from fortran_table import HANDLES, Form, forms_of, read_bindings
from table import INTEGERS, Parameter, write_if_changed

COUNTS = ("count", "disp")
STATUSES = ("Status", "F08_status", "Fint")
UNCHECKED = ("remote_leader", "errorcode")  # the first may be undefined, and the second must not stop an abort

# The arrays whose length the table does not give, and the arguments that may: the first that is there does.
LENGTHS = {
    "array_of_statuses": ("VALUE", "count", "incount"),
    "array_of_indices": ("VALUE", "incount"),
    "array_of_errcodes": ("SUM", "maxprocs", "array_of_maxprocs"),
    "coords": ("DIMENSIONS", "comm"),
    "remain_dims": ("DIMENSIONS", "comm"),
    "edges": ("LAST", "index"),
    "destinations": ("SUM", "degrees"),
    "weights": ("SUM", "degrees"),
    "sourceweights": ("VALUE", "indegree", "maxindegree"),
    "destweights": ("VALUE", "outdegree", "maxoutdegree"),
}


def kind_of(p: Parameter, form: Form, variant: str) -> str:
    if p.kind == "buffer" and variant == "_f08ts":
        return "DESCRIPTOR"
    if p.name == "buffer_addr":
        return "DETACHED" if variant else "UNUSED"
    if p.name == "array_of_errcodes":
        return "ERRCODES"
    if p.kind in HANDLES or (p.name in UNCHECKED and form.procedure.name in ("Abort", "Intercomm_create")):
        return "CLAMPED"
    if p.kind in STATUSES:
        return "STATUS"
    if p.kind in COUNTS:
        return "SAME" if form.large or always_large(form) else "COUNT"
    if p.kind in INTEGERS:
        return "LOGICAL" if p.kind == "logical" else "LASTING" if "async" in p.marks else "INTEGER"
    return "SAME"


def length_of(p: Parameter, form: Form) -> tuple[str, int]:
    """The rule that gives the number of items, and the position of the argument that it goes by."""
    names = [q.name for q in form.parameters]
    if not p.is_array or p.kind == "Fint":
        return "ONE", 0
    if p.dimensions[0]:
        return "VALUE", names.index(p.dimensions[0])
    rule, *others = (peers_of(p, form), "comm") if p.kind == "Datatype" else LENGTHS[p.name]
    return rule, next(names.index(other) for other in others if other in names)


def description(p: Parameter, form: Form, variant: str) -> str:
    kind = kind_of(p, form, variant)
    if kind in ("SAME", "DESCRIPTOR", "UNUSED"):
        return f"{{.kind = WIDE_{kind}}}"
    names = [q.name for q in form.parameters]
    rule, other = length_of(p, form)
    fields = {
        "name": f'"{p.name}"',
        "kind": f"WIDE_{kind}",
        "direction": f"WIDE_{'IN' if p.is_input else 'OUT' if 'out' in p.marks else 'INOUT'}",
        "length": f"LENGTH_{rule}",
        "other": other,
        "width": "MPI_F_STATUS_SIZE" if kind == "STATUS" else p.dimensions[1] if len(p.dimensions) > 1 else 1,
        "unless_in_place": p.name == "sendtypes" and "true",
        "root": "root" in p.marks and form.procedure.topic != "Collectives" and p.is_input and names.index("root"),
    }
    return "{" + ", ".join(f".{field} = {value}" for field, value in fields.items() if value) + "}"


@cache
def large_twin(form: Form) -> Form | None:
    """The large-count form, if it takes the very arguments that this one does."""
    return next((twin for twin in forms_of(form.procedure) if twin != form and twin.repeats_wide_form), None)


@cache
def always_large(form: Form) -> bool:
    """So results need not fit, and a collective's arrays of counts, which may outlive the call, need no copy."""
    counts = [p for p in form.parameters if p.kind in COUNTS]
    return large_twin(form) is not None and any(not p.is_input or p.dimensions == ("",) for p in counts)


class Writer:
    def __init__(self) -> None:
        self.parts: list[str] = []
        self.descriptions: dict[str, str] = {}

    def arguments(self, form: Form, variant: str) -> str:
        """The name of the description of the form's arguments, which procedures that are alike share."""
        items = "".join(f"    {description(p, form, variant)},\n" for p in form.parameters)
        if items and items not in self.descriptions:
            self.descriptions[items] = name = f"arguments_{len(self.descriptions)}"
            self.parts.append(f"static const struct wide_argument {name}[] = {{\n{items}}};\n")
        return self.descriptions.get(items, "NULL")

    def callee(self, form: Form | None, prefix: str, variant: str) -> str:
        if not form:
            return "NULL"
        name = entry_name(prefix + form.name) + "_f08ts" * (variant == "_f08ts")
        self.parts.append(f"INTERNAL fortran_function {name};\n")
        return name

    def own_callee(self, form: Form, prefix: str) -> str:
        """For a procedure of MPI-1, whose addresses and attributes are now whole."""
        name = f"whole_{(prefix + form.name).lower()}"
        call = converted_call(form, prefix + form.name, [convert(p, form) for p in form.parameters])
        self.parts.append(function("static " + signature(name, form), call))
        return f"(fortran_function *){name}"

    def entry(self, form: Form, prefix: str, variant: str, is_reinterpreted: bool) -> str:
        """Writes a function, and returns its name."""
        name, strings = f"wide_{(prefix + form.name).lower()}{variant}", lengths(form)
        names = [p.name for p in form.parameters]
        if is_reinterpreted:
            callees = [self.own_callee(form, prefix), "NULL"]
        else:
            forms = (None, form) if form.large else (None if always_large(form) else form, large_twin(form))
            callees = [self.callee(each, prefix, variant) for each in forms]
        holders = [
            f"{HOLDERS[p.kind]}, {at}" for at, p in enumerate(form.parameters) if p.kind in HOLDERS and p.is_input
        ]
        fields = [f'"{form.name}"', self.arguments(form, variant), str(len(names)), str(len(strings))]
        fields += [holders[0] if holders else "0, 0", *callees]
        parameters = [f"void *{each}" for each in names] + ["int64_t *ierror"] * form.has_ierror
        parameters += [f"size_t {length}" for length in strings]
        lines = [
            f"static const struct wide_procedure procedure = {{{', '.join(fields)}}};",
            f'_Static_assert({len(parameters)} <= MOST_WORDS, "");',
            f"wide_call({', '.join(['&procedure', 'ierror' if form.has_ierror else 'NULL', *names, *strings])});",
        ]
        self.parts.append(function(f"static void {name}({', '.join(parameters)})", lines))
        return name

    def entries(self, form: Form, prefix: str, is_reinterpreted: bool) -> None:
        name, twin = prefix + form.name, large_twin(form)
        f08_names = [prefix + each.name for each in (form, twin) if each and form.in_f08]
        detaches = any(p.name == "buffer_addr" for p in form.parameters)
        body = self.entry(form, prefix, "_f08" * form.large, is_reinterpreted)
        exports = [(body, name + ending) for ending in [""] * (not form.large) + ["_cptr"] * form.has_c_ptr_twin]
        f08_body = self.entry(form, prefix, "_f08", False) if detaches else body
        exports += [(f08_body, f"{each}_f08") for each in f08_names]
        if form.in_f08 and form.has_buffer:
            described = self.entry(form, prefix, "_f08ts", False)
            exports += [(described, f"{each}_f08ts") for each in f08_names]
        self.parts.append("".join(export(*each) for each in exports) + "\n")


def main(root: Path, output: Path) -> None:
    narrow, writer = set(read_bindings(root).procedures), Writer()
    for form in read_bindings(root, wide=True).procedures:
        # The others have no INTEGER at all, and keep their functions.
        if not form.procedure.returns and "no_c" not in form.procedure.flags:
            for prefix in ("", "P"):
                writer.entries(form, prefix, form not in narrow)
    includes = '#include "f77/export.h"\n#include "f77/wide.h"\n'
    write_if_changed(output / "wide_entries.c", f"{BANNER}{includes}\n{''.join(writer.parts)}")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
