"""c_header.py SOURCE_ROOT OUTPUT VERSION: fills the prototypes and the version into include/mpi.h.in."""

import sys
import textwrap
from pathlib import Path

from table import Procedure, read_table, write_if_changed


def wrap(declaration: str) -> str:
    unbreakable = declaration.replace(" ", "\0").replace(",\0", ", ")
    return textwrap.fill(unbreakable, 120, subsequent_indent="    ").replace("\0", " ")


def callback_types(procedures: list[Procedure]) -> str:
    signatures = (p.c_signature(p.c_name(large), large) for p in procedures for large in p.forms)
    return "\n".join(wrap(f"typedef {signature};") for signature in signatures)


def prototypes(procedures: list[Procedure]) -> str:
    signatures = (
        p.c_signature(prefix + p.c_name(large), large) for prefix in ("", "P") for p in procedures for large in p.forms
    )
    return "\n".join(wrap(f"{signature};") for signature in signatures)


def version_macros(version: str) -> str:
    major, minor, patch = version.split(".")
    values = {"": f'"{version}"', "_MAJOR": major, "_MINOR": minor, "_PATCH": patch}
    return "\n".join(f"#define WEFT_VERSION{part} {value}" for part, value in values.items())


def main(root: Path, output: Path, version: str) -> None:
    table = [p for p in read_table(root) if "no_c" not in p.flags]
    parts = {
        "@CALLBACK_TYPES@": callback_types([p for p in table if "callback" in p.flags]),
        "@PROTOTYPES@": prototypes([p for p in table if not p.flags & {"callback", "beyond_abi"}]),
        "@PROTOTYPES_BEYOND_ABI@": prototypes([p for p in table if "beyond_abi" in p.flags]),
        "@VERSION@": version_macros(version),
    }
    text = (root / "include/mpi.h.in").read_text()
    for placeholder, part in parts.items():
        text = text.replace(placeholder, part)
    write_if_changed(output, text)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3])
