"""c_entries.py SOURCE_ROOT OUTPUT_FOLDER: writes the exported C functions, which forward to the bodies in src/api.

bodies.h declares each body, entries.c defines MPI_ and PMPI_ names for them, and procedures.def
numbers the procedures. A body has the parameters of the `_c` form, so both forms share it; an array whose element
width depends on the form arrives as a `struct integers`.
"""

import re
import sys
from pathlib import Path

from c_checks import checks_after, checks_before
from table import ADDRESSES, WIDTHS, Parameter, Procedure, c_type_name, read_table, write_if_changed

BANNER = "/* Generated from src/api/procedures.txt. */\n"
ENTRY_HEADERS = ("api/entry.h", "api/lanes.h", "api/metering.h", "base/settings.h", "diagnose/checks/check.h")
ENTRY_INCLUDES = "".join(f'#include "{header}"\n' for header in ENTRY_HEADERS) + "\n"
HOLDERS = {"Comm": "OBJECT_COMM", "Win": "OBJECT_WIN", "File": "OBJECT_FILE", "Session": "OBJECT_SESSION"}

# What the checks call the handles that a program must give back. Sessions outlive the checks.
OWNED = {
    "Comm": "communicator",
    "Datatype": "datatype",
    "Errhandler": "error handler",
    "File": "file",
    "Group": "group",
    "Info": "info object",
    "Message": "message",
    "Op": "operation",
    "Request": "request",
    "Win": "window",
}


def is_wide_array(procedure: Procedure, p: Parameter) -> bool:
    return p.kind in WIDTHS and p.is_array and "two_bodies" not in procedure.flags


def is_narrowed(procedure: Procedure, p: Parameter, large: bool) -> bool:
    """Whether the body writes a wider integer than the caller has room for."""
    narrow = p.kind in ("count", "disp") and not large and "two_bodies" not in procedure.flags
    return narrow and not p.is_input and not p.is_array


def must_not_be_null(p: Parameter) -> bool:
    if p.is_array or p.marks & {"root", "c_only"} or p.kind in ADDRESSES or p.kind == "Status":
        return False
    if p.kind == "string":
        return p.is_input or any(size.startswith("MPI_") for size in p.dimensions)
    return not p.is_input or "byref" in p.marks


def body_prototype(procedure: Procedure, large: bool) -> str:
    parameters = [
        f"struct integers {p.name}" if is_wide_array(procedure, p) else p.c_declaration(large)
        for p in procedure.c_parameters(large)
    ] + ["bool large"] * ("knows_form" in procedure.flags)
    result = c_type_name(procedure.returns or "int", large)
    return f"{result} {procedure.body(large)}({', '.join(parameters) or 'void'});\n"


def body_call(procedure: Procedure, large: bool) -> str:
    def argument(p: Parameter) -> str:
        if is_wide_array(procedure, p):
            return f"INTEGERS({p.name})"
        return f"&wide_{p.name}" if is_narrowed(procedure, p, large) else p.name

    arguments = [argument(p) for p in procedure.c_parameters(large)]
    arguments += [str(large).lower()] * ("knows_form" in procedure.flags)
    return f"{procedure.body(large)}({', '.join(arguments)})"


def checked_call(procedure: Procedure, large: bool) -> list[str]:
    """Statements that refuse null results and run the body, unless `failure` is already set."""
    parameters = procedure.c_parameters(large)
    lines = [
        f'if (!failure) failure = check_not_null({p.name}, "{p.name}");' for p in parameters if must_not_be_null(p)
    ]
    narrowed = [p for p in parameters if is_narrowed(procedure, p, large)]
    for p in narrowed:
        start = f"failure ? 0 : *{p.name}" if "inout" in p.marks else "0"
        lines.append(f"{c_type_name(p.kind, True)} wide_{p.name} = {start};")
    lines.append(f"if (!failure) failure = {body_call(procedure, large)};")
    return lines + [f"if (!failure) *{p.name} = entry_narrow(wide_{p.name});" for p in narrowed]


def raise_error(procedure: Procedure, large: bool) -> str:
    """The statement that hands `failure` to the error handler of the object that the call is about."""
    holders = [p for p in procedure.parameters if p.kind in HOLDERS and "out" not in p.marks]
    given = [p.name for p in procedure.parameters if p.kind == "Errhandler" and p.is_input]
    if procedure.name in ("File_open", "File_delete", "Register_datarep"):
        kind, handle = "OBJECT_FILE", "MPI_FILE_NULL"
    elif holders:
        name = holders[0].name
        kind, handle = HOLDERS[holders[0].kind], name if holders[0].is_input else f"{name} ? *{name} : NULL"
    elif given:
        kind, handle = "OBJECT_ERRHANDLER", given[0]
    else:
        kind, handle = "OBJECT_COMM", "NULL"
    return f'if (unlikely(failure)) failure = api_raise("{procedure.c_name(large)}", {kind}, {handle}, failure);'


def is_collective(procedure: Procedure) -> bool:
    names = {p.name for p in procedure.parameters}
    has_buffer = any(p.kind == "buffer" for p in procedure.parameters)
    return "barrier" in procedure.name.lower() or bool(names & {"recvbuf", "root"}) and has_buffer


def notes_on_data(procedure: Procedure) -> list[str]:
    """Statements that tell diagnosis which data the call moves."""
    parameters = procedure.parameters
    names = {p.name for p in parameters}
    kinds = {p.kind for p in parameters}
    buffers = [
        (buffer, f"{count.name}, {datatype.name}")
        for buffer, count, datatype in zip(parameters, parameters[1:], parameters[2:], strict=False)
        if (buffer.kind, count.kind, datatype.kind) == ("buffer", "count", "Datatype")
    ]
    if kinds & {"Win", "File"}:
        return [f"call_moves(&entry.call, {items});" for _, items in buffers[:1]]
    if names & {"dest", "source"}:
        sent = [f"call_sends(&entry.call, {p.name}, {items}, dest);" for p, items in buffers if "out" not in p.marks]
        return sent + [
            f"call_receives(&entry.call, {p.name}, {items}, source);" for p, items in buffers if not p.is_input
        ]
    return ["entry.call.is_collective = true;"] if is_collective(procedure) else []


def notes_on_handles(procedure: Procedure) -> tuple[list[str], list[str]]:
    """Statements for before and after the body, that tell diagnosis what the call may take back, and has handed out."""
    if procedure.name == "Alloc_mem":
        return [], ['call_hands_out(&entry.call, "memory block", baseptr);']
    if procedure.name == "Free_mem":
        return [], ["call_takes_back(&base);"]
    before, after = [], []
    for p in procedure.parameters:
        is_peeked_at = p.kind == "Request" and procedure.name.startswith(("Request_get_status", "Cancel"))
        if p.kind in OWNED and ("inout" in p.marks or is_peeked_at):
            address = f"&{p.name}" if p.is_input and not p.is_array and "byref" not in p.marks else p.name
            before.append(f"call_may_take_back(&entry.call, {address}, {p.dimensions[0] if p.is_array else 1});")
        elif p.kind in OWNED and "out" in p.marks and not p.is_array and procedure.name != "Comm_get_parent":
            after.append(f'call_hands_out(&entry.call, "{OWNED[p.kind]}", {p.name});')
    return before, after


def observed(procedure: Procedure, work: list[str]) -> list[str]:
    """`work`, between what diagnosis is told of the arguments."""

    def when_observed(lines: list[str]) -> list[str]:
        condition = "if (unlikely(entry.call.is_observed) && !failure) {"
        return [condition, *(f"    {line}" for line in lines), "}"] if lines else []

    before, after = notes_on_handles(procedure)
    before, after = checks_before(procedure) + before, after + checks_after(procedure)
    return [*when_observed(notes_on_data(procedure) + before), *work, *when_observed(after)]


def metered(procedure: Procedure, work: list[str], row: str, has_row: str) -> list[str]:
    """`work`, between what the profile is told of the data. `has_row` is empty where there always is one."""

    def when(conditions: list[str], lines: list[str]) -> list[str]:
        condition = " && ".join(filter(None, conditions))
        return [f"if ({condition}) {line}" if condition else line for line in lines]

    names = [p.name for p in procedure.parameters]
    counts = [p.name for p in procedure.parameters if p.kind == "count"]
    types = [p.name for p in procedure.parameters if p.kind == "Datatype"]
    has_buffer = any(p.kind == "buffer" for p in procedure.parameters)
    items = f"{row}, {counts[0] if counts else 1}, {types[0]}" if types and has_buffer else ""
    spare, before, data, after = [], [], [], []
    if items and "target_rank" in names:
        if "target_count" in names:
            items = f"{row}, target_count, target_datatype"
        data = [f"meter_access({items}, target_rank, win);"]
    elif items and "fh" in names:
        data = [f"meter_file_access({items});"]
    elif items and "dest" in names and not procedure.name.endswith("_init"):
        data = [f"meter_send({items}, dest, comm);"]
    elif is_collective(procedure):
        before = [f"meter_expect_collective({row});"]
    elif procedure.name in ("Start", "Startall"):
        after = [f"meter_starts({row}, {'count' if 'count' in names else 1}, {names[-1]});"]
    if items and "source" in names and "status" in names:
        spare = ["MPI_Status spare_status;"]
        before = [f"status = meter_expect_status({row}, status, &spare_status);"]
        after = [f"meter_read_status({row}, status);"]

    # Beside other threads a handle may be freed while the call waits. Alone, the message leaves first.
    before, after = (before + data, after) if has_row else (before, data + after)
    return [*spare, *when([has_row], before), *work, *when([has_row, "likely(!failure)"], after)]


def lock_needed(procedure: Procedure) -> str:
    """An expression for the part of the lock that the call takes."""
    if "unlocked" in procedure.flags:
        return "lock_is_split() ? LOCK_NONE : LOCK_WHOLE"
    if "in_lane" not in procedure.flags:
        return "LOCK_WHOLE"
    given = (p for p in procedure.parameters if "out" not in p.marks)
    p = next(p for p in given if p.kind in ("Comm", "Win", "Message", "Request"))
    if p.kind != "Request":
        lane = f"lane_of_{p.kind.lower()}({p.name})"
    elif p.is_array:
        lane = f"lane_of_requests({p.dimensions[0]}, {p.name})"
    else:
        is_by_value = p.is_input and "byref" not in p.marks
        lane = f"lane_of_requests(1, {'&' * is_by_value}{p.name})"
    return f"lock_is_split() ? {lane} : LOCK_WHOLE"


def function(signature: str, lines: list[str]) -> str:
    return signature + "\n{\n" + "".join(f"    {line}\n" for line in lines) + "}\n"


def entry_point(procedure: Procedure, large: bool) -> str:
    name = procedure.c_name(large)
    public = procedure.c_signature(f"P{name}", large)
    alias = f'{procedure.c_signature(name, large)} __attribute__((weak, alias("P{name}")));\n\n'
    if procedure.returns:
        return function(public, [f"return {body_call(procedure, large)};"]) + alias
    if "tool" in procedure.flags:
        work = [f"if (!failure) failure = {body_call(procedure, large)};"]
    else:
        work = [*checked_call(procedure, large), raise_error(procedure, large)]
    anytime = str(bool(procedure.flags & {"anytime", "tool"})).lower()
    begin = f"int failure = entry_begin(&entry, PROCEDURE_{procedure.name}, {anytime}, {lock_needed(procedure)});"
    guarded = [
        "struct entry entry;",
        begin,
        *(
            work
            if "tool" in procedure.flags
            else metered(procedure, observed(procedure, work), "entry.row", "unlikely(entry.row)")
        ),
        "entry_end(&entry);",
        "return failure;",
    ]
    if "hot" not in procedure.flags:
        return function(public, guarded) + alias
    arguments = ", ".join(p.name for p in procedure.c_parameters(large))
    other = f"entry_is_only_profiled() ? profiled_{name}({arguments}) : guarded_{name}({arguments})"
    detour = f"if (unlikely(entry_is_guarded())) return {other};"
    if procedure.name in ("Isend", "Start"):
        work = [*work, "deputy_summon_if_needed();"]
    alone = ["lock_enter_alone();", *work, "lock_leave_alone();"]
    profiled = [
        "int failure = MPI_SUCCESS;",
        "lock_enter_alone();",
        f'__attribute__((unused)) struct row *row = METER_BEGIN(PROCEDURE_{procedure.name}, "MPI_{procedure.name}");',
        *metered(procedure, work, "row", ""),
        "meter_end();",
        "lock_leave_alone();",
        "return failure;",
    ]
    return (
        function("static NOINLINE " + procedure.c_signature(f"guarded_{name}", large), guarded)
        + function("static NOINLINE " + procedure.c_signature(f"profiled_{name}", large), profiled)
        + function(public, [detour, "int failure = MPI_SUCCESS;", *alone, "return failure;"])
        + alias
    )


def main(root: Path, output: Path) -> None:
    table = [p for p in read_table(root) if not p.flags & {"callback", "no_c"}]
    sources = "".join(path.read_text() for path in sorted((root / "src/api").glob("*.c")))
    written = set(re.findall(r"^(?:\w+ )?\w+ \*?(\w+)\(", sources, re.MULTILINE))
    if missing := {p.body(large) for p in table for large in p.forms if not p.shared_body} - written:
        sys.exit(f"procedures.txt lists procedures with no body. Write {', '.join(sorted(missing))} in src/api.")
    prototypes = [
        body_prototype(p, large)
        for p in table
        if not p.shared_body
        for large in (p.forms if "two_bodies" in p.flags else p.forms[-1:])
    ]
    entries = [entry_point(p, large) for p in table for large in p.forms]
    includes = '#pragma once\n#include "base/integers.h"\n#include <mpi.h>\n#include <stdbool.h>\n\n'
    write_if_changed(output / "bodies.h", BANNER + includes + "".join(prototypes))
    numbered = (f'PROCEDURE({p.name}, "{p.c_name(False)}")\n' for p in table)
    write_if_changed(output / "procedures.def", BANNER + "".join(numbered))
    write_if_changed(output / "entries.c", BANNER + ENTRY_INCLUDES + "".join(entries))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
