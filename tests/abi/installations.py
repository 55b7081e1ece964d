"""The other MPIs that the tests build with: Debian's, and conda-forge's in $CONDA_MPICH and $CONDA_OPENMPI."""

import os
import subprocess
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Installation:
    name: str
    table: str | None
    title: str | None
    include: Path
    lib: Path
    library: str
    modules: Path | None  # those that this gfortran can read

    @property
    def flags(self):
        """With DT_RPATH, as conda's packages have it."""
        return [f"-I{self.include}", f"-L{self.lib}", f"-Wl,-rpath,{self.lib},--disable-new-dtags", f"-l{self.library}"]


def output_of(*command, **options):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=120, **options)
    assert result.returncode == 0, f"{command}\n{result.stderr}"
    return result.stdout


MULTIARCH = output_of("gcc", "-print-multiarch").strip()
LIB = Path("/usr/lib") / MULTIARCH
NEW_MPICH, NEW_OPENMPI = Path(os.environ["CONDA_MPICH"]), Path(os.environ["CONDA_OPENMPI"])
MPICH_HEADERS = Path("/usr/include") / MULTIARCH / "mpich"
OPENMPI_MODULES = next(LIB.glob("fortran/gfortran-mod-*/openmpi"))

MPICH = Installation("debian-mpich", "mpich", "MPICH", MPICH_HEADERS, LIB, "mpich", MPICH_HEADERS)
OPENMPI = Installation(
    "debian-openmpi", "openmpi", "Open MPI", LIB / "openmpi/include", LIB / "openmpi/lib", "mpi", OPENMPI_MODULES
)
TRANSLATED = [
    MPICH,
    OPENMPI,
    Installation("conda-mpich", "mpich", "MPICH", NEW_MPICH / "include", NEW_MPICH / "lib", "mpi", None),
    Installation("conda-openmpi", "openmpi", "Open MPI", NEW_OPENMPI / "include", NEW_OPENMPI / "lib", "mpi", None),
]
