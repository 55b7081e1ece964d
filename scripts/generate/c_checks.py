"""The statements by which an entry point shows its buffers and arrays to WEFT_CHECK.

Those of collectives depend on the rank's part, so the checks take them from the collective as it starts.
"""

from table import Parameter, Procedure


def when(condition: str | None, lines: list[str]) -> list[str]:
    return [f"if ({condition}) {{", *(f"    {line}" for line in lines), "}"] if condition and lines else lines


def amount_of(procedure: Procedure, buffer: Parameter) -> str | None:
    """A buffer's count and datatype."""
    following = procedure.parameters[procedure.parameters.index(buffer) + 1 :]
    kinds, names = [p.kind for p in following], [p.name for p in following]
    if kinds[:2] == ["count", "Datatype"]:
        return f"{names[0]}, {names[1]}"
    if names[:2] == ["partitions", "count"]:
        return "(MPI_Count)((uint64_t)partitions * count), datatype"
    if names[:1] == ["size"]:
        return "size, MPI_BYTE"
    if procedure.name == "Reduce_local":
        return "count, datatype"
    return "1, datatype" if "target_rank" in names else None


def buffer_checks(procedure: Procedure, buffer: Parameter) -> list[str]:
    names = {p.name for p in procedure.parameters}
    amount = amount_of(procedure, buffer)
    if not amount:
        return []
    is_written = not buffer.is_input or "mutable" in buffer.marks
    use = "BUFFER_WRITTEN" if is_written else "BUFFER_READ"
    if names & {"win", "partitions"}:
        use += " | BUFFER_UNWATCHED"
    lines = [f'buffers_check_argument(&entry.call, "{buffer.name}", {buffer.name}, {amount}, {use});']
    if "target_count" in names:
        lines.append(f"targets_check_signature(&entry.call, {amount}, target_count, target_datatype);")
    if {"op", "target_rank"} <= names and not is_written:
        return when("op != MPI_NO_OP", lines)
    partner = "source" if is_written else "dest"
    return when(f"{partner} != MPI_PROC_NULL" if partner in names else None, lines)


def array_checks(procedure: Procedure) -> list[str]:
    lengths = {p.name for p in procedure.parameters if p.is_input and not p.is_array}
    return [
        f'buffers_check_array(&entry.call, "{p.name}", {p.name}, {p.dimensions[0]}, sizeof *{p.name});'
        for p in procedure.parameters
        if p.is_array and p.dimensions[0] in lengths and not p.marks & {"out", "root", "large_only"}
    ]


def checks_before(procedure: Procedure) -> list[str]:
    names = {p.name for p in procedure.parameters}
    is_collective = names & {"recvbuf", "root"} and "source" not in names
    buffers = [] if is_collective else [p for p in procedure.parameters if p.kind == "buffer"]
    lines = [line for buffer in buffers for line in buffer_checks(procedure, buffer)]
    if "target_rank" in names:
        target = "target_count, target_datatype" if "target_count" in names else "1, datatype"
        lines = when("target_rank != MPI_PROC_NULL", [*lines, f"targets_check_window(&entry.call, {target}, win);"])
    return when("settings.check", lines + ([] if "anytime" in procedure.flags else array_checks(procedure)))


def checks_after(procedure: Procedure) -> list[str]:
    is_create = procedure.name == "Win_create"
    return when("settings.check", ["targets_learn_window(&entry.call, base, size, comm, *win);"] * is_create)
