"""supplement.py ABI COMPILER: prints a header that adds to an MPI's mpi.h what it lacks of MPI 5.0.

The translation has every call, so a test need not be left out for one that this MPI has not got yet. Added functions
and handles are weak symbols, which its library need not define.
"""

import re
import subprocess
import sys
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[3]
sys.path.insert(0, str(SOURCE / "scripts/generate"))

from abi_table import families, is_symbol, read_abi  # noqa: E402
from table import read_table  # noqa: E402

abi = read_abi(SOURCE / f"src/abi/{sys.argv[1]}.table")
prelude = "#define OMPI_OMIT_MPI1_COMPAT_DECLS 0\n#define OMPI_SKIP_MPICXX\n#include <mpi.h>\n"
theirs = subprocess.run(
    [sys.argv[2], "-E", "-dD", "-x", "c", "-"], input=prelude, text=True, capture_output=True, check=True
)
known = set(re.findall(r"\w+", theirs.stdout))
wefts = (SOURCE / "include/mpi.h.in").read_text()
procedures = [(p, large) for p in read_table(SOURCE) if "no_c" not in p.flags for large in p.forms]
values = {name: value[0] for section in [*families(abi).values(), abi["address"]] for name, value in section.items()}

print(prelude)
for whole, name in re.findall(r"^(typedef (?:enum [^;]*?|.*?)(\w+);)", wefts, re.MULTILINE):
    if name not in known and "_fn" not in name and "Handler" not in name:
        print(whole)
for p, large in procedures:
    if "callback" in p.flags and p.c_name(large) not in known:
        print(f"typedef {p.c_signature(p.c_name(large), large)};")
for p, large in procedures:
    for name in (p.c_name(large), "P" + p.c_name(large)):
        if "callback" not in p.flags and name not in known:
            print(f"__attribute__((weak)) {p.c_signature(name, large)};")
for name, cast, value in re.findall(r"^#define MPI_(\w+) \(?(\([^)]*\))?(-?\w+)\)?$", wefts, re.MULTILINE):
    if f"MPI_{name}" not in known:
        value = values.get(name, values["ERR_OTHER"] if name.startswith("ERR_") else value)
        if is_symbol(value):
            print(f"extern char {value};" if value not in known else "", f"\n#pragma weak {value}")
            value = f"&{value}"
        print(f"#define MPI_{name} ({cast}{value})")
for whole, name in re.findall(r"^(extern .*?(\w+);)", wefts, re.MULTILINE):
    if name not in known:
        print(f"__attribute__((weak)) {whole}")
