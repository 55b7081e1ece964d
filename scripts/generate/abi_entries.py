"""abi_entries.py SOURCE_ROOT OUTPUT_FOLDER: writes the functions that programs built for other MPIs call.

Each wraps the arguments that differ between ABIs in a function of src/abi/call.h, and calls Weft's function of the same
name, in C or in Fortran. They serve every ABI, so they are compiled once; abi_library.py gives them each ABI's names.
"""

import sys
from dataclasses import dataclass
from pathlib import Path

from c_entries import BANNER, function
from fortran_entries import lengths, signature
from fortran_table import HANDLES, Form, read_bindings
from table import Parameter, Procedure, read_table, write_if_changed

# The integers that may be constants, by the name of their parameter.
NUMBERS = {
    "rank": "dest source root target_rank rank_source rank_dest ranks1 ranks2 sources destinations",
    "tag": "tag sendtag recvtag",
    "error": "errorcode errorclass err error_code",
    "keyval": "keyval comm_keyval type_keyval win_keyval",
    "thread": "required provided",
    "order": "order",
    "distribution": "array_of_distribs",
    "darg": "array_of_dargs",
    "combiner": "combiner",
    "typeclass": "typeclass",
    "comparison": "result",
    "topology": "status",
    "split": "split_type",
    "lock": "lock_type",
    "assertion": "assert",
    "amode": "amode",
    "whence": "whence",
    "verbosity": "verbosity",
    "binding": "bind",
    "scope": "scope",
    "variable_class": "var_class",
}
FAMILY_OF_NAME = {name: family for family, names in NUMBERS.items() for name in names.split()}
FAMILY_OF_KIND = {"T_cb_safety": "safety", "T_source_order": "ordering", **{kind: kind for kind in HANDLES}}

# The first and last of the special addresses that a parameter may be, by its kind or its name.
ADDRESSES = {
    "buffer": "ADDRESS_BOTTOM, ADDRESS_BUFFER_AUTOMATIC",
    "weight": "ADDRESS_UNWEIGHTED, ADDRESS_WEIGHTS_EMPTY",
    "T_pvar_handle": "ADDRESS_T_PVAR_ALL_HANDLES, ADDRESS_T_PVAR_ALL_HANDLES",
    "argv": "ADDRESS_ARGV_NULL, ADDRESS_ARGVS_NULL",
    "array_of_argv": "ADDRESS_ARGV_NULL, ADDRESS_ARGVS_NULL",
}
UNSTATED_LIMITS = {"key": "MPI_MAX_INFO_KEY", "datarep": "MPI_MAX_DATAREP_STRING"}
WRITTEN_BY_HAND = {"Abi_get_version"}


@dataclass(frozen=True)
class Entry:
    """One function to write."""

    form: Form
    fortran: bool = False
    variant: str = ""  # in Fortran: "f08" or "f08ts" if it is for mpi_f08 alone

    @property
    def name(self) -> str:
        return "_".join(filter(None, ("fortran", self.form.bare_name.lower(), self.variant)))

    @property
    def dialect(self) -> str:
        return "FORTRAN" if self.fortran else "C"

    def value(self, name: str) -> str:
        return f"*{name}" if self.fortran else name


def family_of(p: Parameter, procedure: Procedure) -> str | None:
    if p.kind != "int":
        family = FAMILY_OF_KIND.get(p.kind)
    elif p.name == "rank":
        family = "rank" if procedure.name.startswith("Win_") else None
    else:  # MPI_Abort's code is an exit status
        family = None if procedure.name == "Abort" or p.dimensions == ("",) else FAMILY_OF_NAME.get(p.name)
    return family and f"FAMILY_{family.upper()}"


def direction(p: Parameter) -> str:
    return "IN" if p.is_input else "OUT" if "out" in p.marks else "INOUT"


def comm_of(entry: Entry) -> str:
    return f"handle_given({entry.dialect}, FAMILY_COMM, comm)"


def at_root(entry: Entry) -> str:
    return f"PMPI_Fortran.is_root({comm_of(entry)}, {entry.value('root')})"


def length_of(p: Parameter, entry: Entry) -> str:
    parameters = {q.name: q for q in entry.form.procedure.parameters}
    if not p.is_array:
        return "1"
    if p.kind == "Status":
        return entry.value(next(iter(parameters)))
    if stated := p.dimensions[0]:
        if "root" in p.marks:
            return f"{at_root(entry)} ? {entry.value(stated)} : 0"
        return entry.value(stated) if parameters[stated].is_input else f"{stated} ? *{stated} : 0"
    neighbors = "PEERS_DESTINATIONS" if p.name == "sendtypes" else "PEERS_SOURCES"
    peers = f"PMPI_Fortran.peers({comm_of(entry)}, {neighbors if 'eighbor' in entry.form.name else 'PEERS_ALL'})"
    sent = "sendbuf->base" if entry.variant == "f08ts" else "sendbuf"
    return f"is_address({entry.dialect}, {sent}, ADDRESS_IN_PLACE) ? 0 : {peers}" if p.name == "sendtypes" else peers


def convert_string(p: Parameter, entry: Entry) -> str:
    if p.name == "port_name":
        port = f"port_{direction(p).lower()}(&call, port_name, {'&port_name_length' if entry.fortran else 'NULL'})"
        return f"{at_root(entry)} ? {port} : port_name" if "root" in p.marks else port
    stated = p.dimensions[0] if p.dimensions else UNSTATED_LIMITS.get(p.name, "")
    if p.is_input or not stated.startswith("MPI_") or entry.fortran:
        return p.name
    return f"string_out(&call, {p.name}, {stated}, abi.limits.{stated[4:]})"


def convert_special(p: Parameter, entry: Entry) -> str | None:
    """The few parameters that need more than their kind says."""
    procedure = entry.form.procedure
    if p.name == "resultlen":
        limit = next(q.dimensions[0] for q in procedure.parameters if q.kind == "string")
        return f"length_out(&call, resultlen, abi.limits.{limit[4:]})"
    if p.name == "attribute_val" and not p.is_input:
        narrow = str(entry.fortran and p.kind == "old_value").lower()
        return f"attribute_out(&call, {p.name}, {entry.value(procedure.parameters[1].name)}, flag, {narrow})"
    if p.name == "array_of_integers":
        return f"contents_out(&call, {p.name}, handle_given({entry.dialect}, FAMILY_DATATYPE, datatype))"
    if p.name == "array_of_errcodes" and procedure.name == "Comm_spawn":
        return f"errcodes_out(&call, {p.name}, &{entry.value('maxprocs')}, {at_root(entry)})"
    if p.name == "array_of_errcodes":
        return f"errcodes_out(&call, {p.name}, array_of_maxprocs, {at_root(entry)} ? {entry.value('count')} : 0)"
    if p.name == "buffer_addr" and (entry.variant or entry.form.large or not entry.fortran):
        return "detached_out(&call, buffer_addr)"
    if (procedure.name, p.name) == ("File_set_view", "disp"):
        return "&(MPI_Offset){displacement_in(*disp)}" if entry.fortran else "displacement_in(disp)"
    return None


def convert(p: Parameter, entry: Entry) -> str:
    if special := convert_special(p, entry):
        return special
    if p.kind == "string":
        return convert_string(p, entry)
    if p.is_callback:
        return f"callback_in({entry.dialect}, CALLBACK_{p.kind}, {p.name})"
    if p.kind in ("Status", "F08_status", "Fint"):
        dialect = entry.dialect if p.kind == "Status" else "FORTRAN"
        return (
            f"statuses(&call, {dialect}, {direction(p)}, {p.name}, {length_of(p, entry) if p.kind == 'Status' else 1})"
        )
    if p.kind == "buffer" and entry.variant == "f08ts":
        return f"descriptor_in({p.name}, &(struct descriptor){{0}})"
    addresses = ADDRESSES.get(p.kind) or ADDRESSES.get(p.name)
    if addresses and "c_only" not in p.marks and (p.is_input or p.kind != "T_pvar_handle"):
        return f"address_in({entry.dialect}, {p.name}, {addresses})"
    if not (family := family_of(p, entry.form.procedure)):
        return p.name
    if p.is_array or not p.is_input or "byref" in p.marks:
        return f"items(&call, {entry.dialect}, {family}, {direction(p)}, {p.name}, {length_of(p, entry)})"
    if entry.fortran:
        return f"&(int){{number_in(FORTRAN, {family}, *{p.name})}}"
    return f"handle_in({family}, {p.name})" if p.kind in HANDLES else f"number_in(C, {family}, {p.name})"


def is_hot(form: Form) -> bool:
    return "hot" in form.procedure.flags and not form.large


def shortcut(entry: Entry) -> list[str]:
    """The lines that take the way of src/abi/shortcut.h, or none if a parameter rules it out."""
    procedure, dialect = entry.form.procedure, entry.dialect
    before, tests, arguments, after = [], [], [], []
    if not is_hot(entry.form):
        return []
    for p in procedure.parameters:
        family = family_of(p, procedure)
        value = entry.value(p.name) if p.is_input and p.kind != "buffer" else p.name
        if p.is_array or p.kind == "Request" or family == "FAMILY_ASSERTION":
            return []
        if p.kind == "buffer" and entry.variant == "f08ts":
            tests.append(f"is_ordinary_array({p.name})")
            value = f"{p.name}->base"
        elif p.kind == "buffer":
            tests.append(f"is_ordinary_buffer({dialect}, {p.name})")
        elif p.kind in HANDLES:
            before.append(f"intptr_t wefts_{p.name};")
            tests.append(f"is_ready_handle({dialect}, {family}, (intptr_t){value}, &wefts_{p.name})")
            value = f"(void *)wefts_{p.name}"
        elif p.kind == "Status":
            before.append(f"MPI_Status room, *wefts_status = status_begin({dialect}, status, &room);")
            after.append("if (wefts_status) status_save(status, &room);")
            value = "wefts_status"
        elif family:
            tests.append(f"{value} >= 0")
        arguments.append(value)
    result = "number_out(C, FAMILY_ERROR, code)"
    body = [f"int code = weft.{procedure.name}({', '.join(arguments)});", *after]
    body += [f"report({result}, ierror);", "return;"] if entry.fortran else [f"return {result};"]
    return [*before, f"if (likely({' && '.join(tests)})) {{", *(f"    {line}" for line in body), "}"]


def in_two_parts(head: str, name: str, first: list[str], rest: list[str], arguments: list[str]) -> str:
    """A function that does not pay for saving the registers of `rest` unless it gets there."""
    jump = f"{'' if head.startswith('void ') else 'return '}rest_of_{name}({', '.join(arguments)});"
    apart = function("ENTRY static NOINLINE " + head.replace(name, f"rest_of_{name}"), rest)
    return f"{head};\n" + apart + function(f"ENTRY {head}", [*first, jump])


def c_function(form: Form) -> str:
    procedure, name = form.procedure, form.bare_name
    parameters = procedure.c_parameters(form.large)
    names = [p.name for p in parameters]
    own = f"weft.{name}({', '.join(names)})"
    lines = [f"if (IS_FROM_WEFT) return {own};"]
    if procedure.shared_body == "object_handle_to_integer":
        lines.append(f"return integer_of({family_of(parameters[0], procedure)}, {parameters[0].name});")
    elif procedure.shared_body == "object_handle_from_integer":
        lines.append(f"return handle_of_integer(FAMILY_{str(procedure.returns).upper()}, {parameters[0].name});")
    elif procedure.returns:
        lines = [f"return {own};"]
    else:
        arguments = ", ".join(convert(p, Entry(form)) for p in parameters)
        lines += ["BEGIN_CALL(C);", f"return call_end(&call, weft.{name}({arguments}));"]
    head = procedure.c_signature(f"P{form.name}", form.large)
    if not is_hot(form):
        return function(f"ENTRY {head}", lines)
    return in_two_parts(head, f"P{form.name}", [lines[0], *shortcut(Entry(form))], lines[1:], names)


def fortran_entries(forms: list[Form]) -> list[Entry]:
    """MPI_Buffer_detach and its kin give an address only in mpi_f08."""
    entries = []
    for form in forms:
        entries.append(Entry(form, True))
        if any(p.name == "buffer_addr" for p in form.parameters) and not form.large:
            entries.append(Entry(form, True, "f08"))
        if form.in_f08 and form.has_buffer:
            entries.append(Entry(form, True, "f08ts"))
    return entries


def fortran_target(entry: Entry) -> str:
    return f"p{entry.form.name.lower()}_{entry.variant or ('f08' if entry.form.large else '')}"


def fortran_function(entry: Entry, name: str, number: int, converts: bool = True) -> str:
    form = entry.form
    callee = f"WEFT_FORTRAN({name}, {number})"
    if converts and form.has_ierror:
        converted = {p.name: convert(p, entry) for p in form.parameters}
        lines = ["BEGIN_CALL(FORTRAN);", "int code;"]
        if "port_name" in converted:  # it changes its length, which is another argument
            lines.append(f"port_name = {converted['port_name']};")
            converted["port_name"] = "port_name"
        lines.append(f"{callee}({', '.join([*converted.values(), '&code', *lengths(form)])});")
        lines.append("report(call_end(&call, code), ierror);")
    else:
        arguments = [p.name for p in form.parameters] + ["ierror"] * form.has_ierror
        lines = [f"{'return ' * bool(form.procedure.returns)}{callee}({', '.join(arguments)});"]
    head = signature(name, form, entry.variant == "f08ts")
    if first := shortcut(entry):
        return in_two_parts(head, name, first, lines, [*(p.name for p in form.parameters), "ierror"])
    return function(f"ENTRY {head}", lines)


def callback_row(procedure: Procedure) -> str:
    """Its name, how many parameters it has, whether it returns an error code, and those that need translating."""
    rows = []
    for at, p in enumerate(procedure.parameters):
        family = "FAMILY_STATUS" if p.kind == "Status" else family_of(p, procedure)
        if family and family != "FAMILY_KEYVAL":
            rows.append(f"{{{at}, {family}, {str('byref' in p.marks or not p.is_input).lower()}}}")
    returns_code = str(not procedure.returns).lower()
    translated = f"{len(rows)}, {', '.join(rows) or '{0}'}"
    return f"CALLBACK({procedure.name}, {len(procedure.parameters)}, {returns_code}, {translated})\n"


def c_forms(root: Path) -> list[Form]:
    return [Form(p, large) for p in read_table(root) if not p.flags & {"callback", "no_c"} for large in p.forms]


def main(root: Path, output: Path) -> None:
    bindings, forms = read_bindings(root), c_forms(root)
    functions = [(form, c_function(form)) for form in forms if form.procedure.name not in WRITTEN_BY_HAND]
    targets: list[str] = []
    for entry in fortran_entries(bindings.procedures):
        functions.append((entry.form, fortran_function(entry, entry.name, len(targets))))
        targets.append(fortran_target(entry))
    for name, form in bindings.predefined_callbacks.items():
        functions.append(
            (form, fortran_function(Entry(form, True), f"fortran_{name[4:].lower()}", len(targets), False))
        )
        targets.append(f"{name.lower()}_")

    hot = [text for form, text in functions if is_hot(form)]
    cold = [text for _, text in functions if text not in hot]
    for name, attribute, chosen in (("hot", "__attribute__((flatten))", hot), ("cold", "", cold)):
        head = f'{BANNER}#include "abi/shortcut.h"\n\n#define ENTRY {attribute}\n\n'
        write_if_changed(output / f"{name}_entries.c", head + "\n".join(chosen))
    listed = (f"FUNCTION({form.bare_name}, P{form.name})\n" for form in forms)
    write_if_changed(output / "c_functions.def", BANNER + "".join(listed))
    write_if_changed(output / "fortran_functions.def", BANNER + "".join(f'"{name}",\n' for name in targets))
    callbacks = [p for p in read_table(root) if "callback" in p.flags]
    write_if_changed(output / "callbacks.def", BANNER + "".join(map(callback_row, callbacks)))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
