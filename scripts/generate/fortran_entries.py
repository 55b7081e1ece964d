"""fortran_entries.py SOURCE_ROOT OUTPUT_FOLDER: writes the C functions that Fortran programs call.

Each converts its arguments with src/f77/convert.h and calls the C procedure of the same name, MPI_ or PMPI_.
One function serves all three bindings, since a TYPE(MPI_Comm) is passed like an INTEGER.
Only the buffers of mpi_f08 need a second one, which turns descriptors into addresses (src/f90/sections.h).
A procedure for which src/f77/special.h declares a function is handed to that, unconverted.
"""

import re
import sys
from dataclasses import dataclass, field
from pathlib import Path

from c_entries import BANNER, HOLDERS, function
from fortran_table import HANDLES, STRINGS, Form, read_bindings
from table import Parameter, c_type_name, write_if_changed

C_TYPES = {"value": "MPI_Aint", "old_value": "int", "Status": "void", "F08_status": "void", "Fint": "void"}
LANGUAGES = {"value": "LANGUAGE_FORTRAN", "old_value": "LANGUAGE_FORTRAN_MPI1"}
KEEPS_LEADING_BLANKS = {"comm_name", "type_name", "win_name", "string"}


@dataclass
class Conversion:
    """How one argument gets to C and back."""

    argument: str
    before: list[str] = field(default_factory=list)
    after: list[str] = field(default_factory=list)


def declaration(p: Parameter, form: Form, descriptors: bool) -> str:
    if p.kind == "buffer" and descriptors:
        return f"const struct descriptor *{p.name}"
    if p.is_callback:
        return f"fortran_function *{p.name}"
    if p.kind in STRINGS:
        return f"char *{p.name}"
    return f"{'int' if p.kind in HANDLES else C_TYPES.get(p.kind) or c_type_name(p.kind, form.large)} *{p.name}"


def lengths(form: Form) -> list[str]:
    """The hidden arguments that follow all others."""
    return [f"{p.name}_length" for p in form.parameters if p.kind in STRINGS]


def signature(name: str, form: Form, descriptors: bool = False) -> str:
    parameters = [declaration(p, form, descriptors) for p in form.parameters] + ["int *ierror"] * form.has_ierror
    parameters += [f"size_t {length}" for length in lengths(form)]
    return f"{c_type_name(form.procedure.returns or 'void', False)} {name}({', '.join(parameters) or 'void'})"


def entry_name(name: str) -> str:
    return f"entry_{name.lower()}"


def peers_of(p: Parameter, form: Form) -> str:
    """The ranks for which a collective's array of datatypes has an item."""
    neighbors = "PEERS_DESTINATIONS" if p.name == "sendtypes" else "PEERS_SOURCES"
    return neighbors if "eighbor" in form.name else "PEERS_ALL"


def array_length(p: Parameter, form: Form) -> str:
    if p.dimensions[0]:
        return f"*{p.dimensions[0]}"
    length = f"PMPI_Fortran.peers(handle_of(*comm), {peers_of(p, form)})"
    return f"buffer_of(sendbuf) == MPI_IN_PLACE ? 0 : {length}" if p.name == "sendtypes" else length


def convert_handles(p: Parameter, form: Form) -> Conversion:
    local = f"c_{p.name}"
    source = "NULL" if "out" in p.marks else p.name
    before = [f"struct handles {local};", f"handles_begin(&{local}, {source}, {array_length(p, form)});"]
    store = [] if p.is_input else [f"handles_{'store' if 'out' in p.marks else 'update'}(&{local}, {p.name});"]
    return Conversion(f"(MPI_{p.kind} *){local}.items", before, [*store, f"handles_end(&{local});"])


def convert_handle(p: Parameter) -> Conversion:
    local, handle = f"c_{p.name}", f"handle_of(*{p.name})"
    if p.is_input:
        return Conversion(f"&(MPI_{p.kind}){{{handle}}}" if "byref" in p.marks else handle)
    start, store = ("NULL", "handle_store") if "out" in p.marks else (handle, "handle_update")
    return Conversion(f"&{local}", [f"MPI_{p.kind} {local} = {start};"], [f"{store}({local}, {p.name});"])


def convert_string(p: Parameter) -> Conversion:
    local, length = f"c_{p.name}", f"{p.name}_length"
    if not p.is_input:
        store = f"if (!code) string_store({local}, {p.name}, {length});"
        return Conversion(local, [f"char {local}[LONGEST_STRING];"], [store])
    if "root" in p.marks:
        length = f"PMPI_Fortran.is_root(handle_of(*comm), *root) ? {length} : 0"
    copy = "name_of" if p.name in KEEPS_LEADING_BLANKS else "string_of"
    return Conversion(local, [f"char *{local} = {copy}({p.name}, {length});"], [f"free({local});"])


def convert_value(p: Parameter, form: Form) -> Conversion:
    """An attribute, or the extra state of a key. The library hears afterwards which language they are from."""
    key = next(f"*{q.name}" for q in form.parameters if q.name.endswith("keyval"))
    value, language = f"(void *)(intptr_t)*{p.name}", LANGUAGES[p.kind]
    if p.name == "extra_state":
        return Conversion(value, after=[f"if (!code) PMPI_Fortran.adopt_keyval({key}, {language});"])
    attribute = f"handle_of(*{form.parameters[0].name}), {key}"
    if p.is_input:
        return Conversion(value, after=[f"if (!code) PMPI_Fortran.adopt_attribute({attribute}, {language});"])
    fetch = f"if (!code && *flag) *{p.name} = PMPI_Fortran.attribute({attribute});"
    return Conversion("&(void *){NULL}", after=[fetch])


def convert_callback(p: Parameter, form: Form) -> Conversion:
    result = form.parameters[-1]
    adopt = [f"if (!code) PMPI_Fortran.adopt_function(c_{result.name});"] * (result.kind in HANDLES)
    return Conversion(f"({c_type_name(p.kind, form.large)} *){p.name}", after=adopt)


def convert(p: Parameter, form: Form) -> Conversion:
    if "c_only" in p.marks:
        return Conversion("0")
    if p.kind in HANDLES:
        return convert_handles(p, form) if p.is_array else convert_handle(p)
    if p.kind == "string":
        return convert_string(p)
    if p.kind in LANGUAGES:
        return convert_value(p, form)
    if p.is_callback:
        return convert_callback(p, form)
    if p.kind == "buffer":
        return Conversion(f"buffer_of({p.name})")
    if p.kind == "weight":
        return Conversion(f"weights_of({p.name})")
    if p.kind in ("Status", "F08_status", "Fint"):
        return Conversion(f"status_of({p.name})")
    if p.kind == "index" and p.is_array:
        return Conversion(p.name, after=[f"indices_from_one(code, {p.name}, outcount);"])
    if p.kind == "index":
        return Conversion(p.name, [f"*{p.name} = MPI_UNDEFINED;"], [f"index_from_one({p.name});"])
    if p.name == "buffer_addr":
        return Conversion(p.name, after=[f"if (!code) buffer_to_fortran({p.name});"])
    if p.kind == "pointer" or p.is_array or not p.is_input:
        return Conversion(f"(void *){p.name}" if len(p.dimensions) > 1 else p.name)
    return Conversion(f"*{p.name} != 0" if p.kind == "logical" else f"*{p.name}")


def converted_call(form: Form, callee: str, conversions: list[Conversion]) -> list[str]:
    call = f"{callee}({', '.join(c.argument for c in conversions)});"
    if not form.has_ierror:
        return [f"return {call}" if form.procedure.returns else call]
    before = [line for c in conversions for line in c.before]
    return [*before, f"int code = {call}", *(line for c in conversions for line in c.after), "report(code, ierror);"]


def export(body: str, name: str) -> str:
    return f"EXPORT({body}, {name.upper()}, {name.lower()})\n"


def holder_of(form: Form) -> str:
    """The object on which an array section's error is raised."""
    holders = [f"{HOLDERS[p.kind]}, *{p.name}" for p in form.parameters if p.kind in HOLDERS and p.is_input]
    return holders[0] if holders else "OBJECT_COMM, 0"


def convert_sections(form: Form) -> tuple[list[str], list[str]]:
    """The statements that make sense of the form's descriptors, and the arguments that result."""
    parameters = form.parameters
    lines, arguments = [], [p.name for p in parameters]
    for at, p in enumerate(parameters):
        if p.kind != "buffer":
            continue
        local = arguments[at] = f"c_{p.name}"
        partitioned = [q.name for q in parameters[at + 1 : at + 2]] == ["partitions"]
        count = at + 1 + partitioned
        # The count of a collective is for each peer, or shared by two buffers, so no one datatype could stand in.
        collective = form.procedure.topic == "Collectives"
        if [q.kind for q in parameters[count : count + 2]] == ["count", "Datatype"] and not collective:
            described = f"{'*partitions' if partitioned else 1}, *{arguments[count]}, *{arguments[count + 1]}"
            lines.append(f"struct typed_section {local} = section_typed(&sections, {p.name}, {described});")
            arguments[at] = f"{local}.address"
            arguments[count] = f"&({c_type_name('count', form.large)}){{{local}.count}}"
            arguments[count + 1] = f"&{local}.datatype"
        elif collective or "async" not in p.marks:
            lines.append(f"void *{local} = section_staged(&sections, {p.name}, {str(not p.is_input).lower()});")
        elif "mutable" in p.marks:
            lines.append(f"void *{local} = section_contiguous(&sections, {p.name});")
        else:
            arguments[at] = f"{p.name}->base"
    return lines, arguments


def descriptor_entry(body: str, form: Form) -> str:
    """The function that takes buffers as descriptors, and calls `body`."""
    name, (lines, arguments) = f"{body}_f08ts", convert_sections(form)

    def call(callee: str, values: list[str], ierror: str = "ierror") -> str:
        return f"{callee}({', '.join(values + [ierror] * form.has_ierror + lengths(form))});"

    if not lines:
        return function("INTERNAL " + signature(name, form, True), [call(body, arguments)])
    request = "request" if form.parameters[-1].name == "request" else "NULL"
    general = [
        f'struct sections sections = {{.call = {{"{form.name}", {holder_of(form)}}}}};',
        *lines,
        f"if (!sections.error) {call(body, arguments, '&sections.error')}",
        f"sections_end(&sections, {request}, ierror);",
    ]
    if "hot" not in form.procedure.flags:
        return function("INTERNAL " + signature(name, form, True), general)
    plain = " && ".join(f"descriptor_is_plain({p.name})" for p in form.parameters if p.kind == "buffer")
    direct = call(body, [f"{p.name}->base" if p.kind == "buffer" else p.name for p in form.parameters])
    detour = call(f"{name}_general", [p.name for p in form.parameters])
    return function("static NOINLINE " + signature(f"{name}_general", form, True), general) + function(
        "INTERNAL " + signature(name, form, True), [f"if (likely({plain})) {direct}", f"else {detour}"]
    )


def entries(form: Form, prefix: str, special: set[str]) -> str:
    name = prefix + form.name
    body, handwritten = entry_name(name), form.name.lower().replace("mpi_", "fortran_", 1)
    conversions = []
    if "no_c" in form.procedure.flags:
        lines = []
    elif handwritten in special:
        arguments = [name, *(p.name for p in form.parameters), *lengths(form)]
        lines = [f"report({handwritten}({', '.join(arguments)}), ierror);"]
    else:
        conversions = [convert(p, form) for p in form.procedure.c_parameters(form.large)]
        lines = converted_call(form, name, conversions)
    text = function("INTERNAL " + signature(body, form), lines)
    if form.in_f08:
        text += export(body, f"{name}_f08")
    if form.in_f08 and form.has_buffer:
        text += descriptor_entry(body, form) + export(f"{body}_f08ts", f"{name}_f08ts")
    if form.has_c_ptr_twin:
        text += export(body, f"{name}_cptr")
    if form.large:
        return text
    if any(p.name == "buffer_addr" for p in form.parameters):
        # Outside mpi_f08 this argument is the buffer itself, with no room for an address.
        conversions = [Conversion("&(void *){NULL}") if c.argument == "buffer_addr" else c for c in conversions]
        body += "_legacy"
        text += function("static " + signature(body, form), converted_call(form, name, conversions))
    return text + export(body, name)


def main(root: Path, output: Path) -> None:
    forms = read_bindings(root).procedures
    special = set(re.findall(r"^int (fortran_\w+)\(", (root / "src/f77/special.h").read_text(), re.MULTILINE))
    includes = "".join(f'#include "{name}.h"\n' for name in ("f77/export", "f77/special", "f90/sections"))
    hot = [form for form in forms if "hot" in form.procedure.flags]
    rest = [form for form in forms if form not in hot]
    for name, chosen, prefixes in (("hot", hot, ("", "P")), ("mpi", rest, ("",)), ("pmpi", rest, ("P",))):
        text = "\n".join(entries(form, prefix, special) for prefix in prefixes for form in chosen)
        write_if_changed(output / f"{name}_entries.c", f"{BANNER}{includes}\n{text}")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
