"""The MPIs: how each is installed, how the benchmark is compiled for it, and how it is started."""

import os
import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from .scenes import ONE_SIDED_CASES, Route, Scene

BENCH = Path(__file__).resolve().parent.parent
WEFT = "weft"
CONDA_PACKAGES = {"openmpi": "openmpi=5", "mpich5": "mpich=5", "impi": "impi_rt"}


@dataclass(frozen=True)
class Contestant:
    """`routes` has the launcher's arguments for each route that it runs on. NAME=VALUE words are variables."""

    name: str
    library: str
    routes: dict[Route, str]
    not_over_tcp: tuple[str, ...] = ()  # cases in which it would not do the same work there


OPEN_MPI_OFI = "--mca pml cm --mca mtl ofi --mca opal_common_ofi_provider_include tcp;ofi_rxm FI_PROVIDER=tcp;ofi_rxm"
CONTESTANTS = (
    Contestant(WEFT, WEFT, {"node": "", "tcp": "WEFT_SHM=0 FI_PROVIDER=tcp"}),
    Contestant(
        "openmpi",
        "openmpi",
        {
            "node": "--mca pml ob1 --mca btl self,sm",
            "tcp": "--mca pml ob1 --mca btl self,tcp --mca btl_tcp_if_include lo",
        },
        not_over_tcp=ONE_SIDED_CASES,  # its windows would use shared memory
    ),
    Contestant("openmpi-ucx", "openmpi", {"node": "--mca pml ucx --mca pml_ucx_tls any --mca pml_ucx_devices any"}),
    Contestant("openmpi-ofi", "openmpi", {"tcp": OPEN_MPI_OFI}, not_over_tcp=ONE_SIDED_CASES),
    Contestant("intel", "impi", {"node": "I_MPI_FABRICS=shm"}),
    Contestant("mpich4", "mpich4", {"node": "", "tcp": "MPIR_CVAR_NOLOCAL=1 UCX_TLS=tcp,self"}),
    # This build of MPICH is not optimised, so a win over it on a node would mean nothing.
    Contestant(
        "mpich5",
        "mpich5",
        {"tcp": "MPIR_CVAR_CH4_NETMOD=ofi MPIR_CVAR_NOLOCAL=1 FI_PROVIDER=tcp"},
        not_over_tcp=("put:8",),  # its flush returns before so short a Put has arrived
    ),
)


def run(*command: str | Path) -> None:
    print("+", shlex.join(map(str, command)), file=sys.stderr)
    subprocess.run(command, check=True, stdout=sys.stderr)


def compile_unless_fresh(program: Path, compiler: list[str], sources: list[Path], libraries: list[str]) -> None:
    """Compiles again when a source or the command has changed."""
    command = [*compiler, "-O2", "-o", str(program), *(str(s) for s in sources if s.suffix == ".c"), *libraries]
    record = program.with_suffix(".command")
    fresh = program.exists() and program.stat().st_mtime > max(source.stat().st_mtime for source in sources)
    if not (fresh and record.exists() and record.read_text() == shlex.join(command)):
        run(*command)
        record.write_text(shlex.join(command))


@dataclass(frozen=True)
class Site:
    """Where things are."""

    work: Path
    peers: Path
    weft: Path

    def build_weft(self) -> None:
        run("cmake", "-S", BENCH.parent, "-B", self.weft, "-DCMAKE_BUILD_TYPE=Release", "-DBUILD_TESTING=OFF")
        run("cmake", "--build", self.weft, "--parallel", str(os.cpu_count()))

    def install(self, library: str) -> None:
        """Intel's runtime comes without headers, so it needs those of Debian's MPICH."""
        if library in ("mpich4", "impi") and not shutil.which("mpicc.mpich"):
            sudo = ["sudo"] if os.geteuid() else []
            run(*sudo, "apt-get", "update")
            run(*sudo, "apt-get", "install", "-y", "mpich", "libmpich-dev")
        if library in CONDA_PACKAGES and not (self.peers / library / "bin/mpiexec").exists():
            if not shutil.which("micromamba"):
                sys.exit(f"race: {library} comes from conda-forge: install micromamba, or leave it out with --peers")
            run("micromamba", "create", "-y", "-p", self.peers / library, "-c", "conda-forge", CONDA_PACKAGES[library])

    def program(self, library: str) -> Path:
        return self.work / f"mpibench-{library}"

    def compile_benchmark(self, library: str) -> None:
        prefix = self.weft if library == WEFT else self.peers / library
        compiler = ["env", "OMPI_CC=gcc", "MPICH_CC=gcc", str(prefix / "bin/mpicc")]
        libraries = [f"-Wl,-rpath,{prefix / 'lib'}"]
        if library == "mpich4":
            compiler, libraries = ["mpicc.mpich"], []
        elif library == "impi":
            headers = subprocess.check_output(["pkg-config", "--cflags-only-I", "mpich"], text=True)
            compiler, libraries = ["gcc", *shlex.split(headers)], [str(prefix / "lib/libmpi.so.12"), *libraries]
        compile_unless_fresh(self.program(library), compiler, sorted((BENCH / "cases").iterdir()), libraries)

    def compile_limits(self) -> None:
        compile_unless_fresh(self.work / "limits", ["gcc"], [BENCH / "limits.c"], ["-lfabric"])

    def on_peers_libfabric(self) -> list[str]:
        """The start of a command that runs on the peers' libfabric, and on none of their other libraries."""
        return ["env", f"LD_PRELOAD={self.peers / 'openmpi/lib/libfabric.so.1'}"]

    def launcher(self, library: str, bound: bool) -> list[str]:
        prefix = self.peers / library
        binding = "core" if bound else "none"
        if library == WEFT:
            return [str(self.weft / "bin/mpiexec")]
        if library == "openmpi":
            return [str(prefix / "bin/mpiexec"), "--allow-run-as-root", "--oversubscribe", "--bind-to", binding]
        if library == "impi":
            variables = [f"I_MPI_ROOT={prefix}", f"I_MPI_PIN={int(bound)}", f"PATH={prefix}/bin:{os.environ['PATH']}"]
            return ["env", *variables, str(prefix / "bin/mpiexec"), "-hosts", "localhost"]
        mpiexec = "mpiexec.mpich" if library == "mpich4" else str(prefix / "bin/mpiexec")
        return [mpiexec, "-hosts", "localhost", "-bind-to", binding]

    def command(self, contestant: Contestant, scene: Scene) -> list[str]:
        """Starts the benchmark, which still needs its arguments."""
        words = contestant.routes[scene.route].split()
        return [
            *("env", *(word for word in words if "=" in word)),
            *self.launcher(contestant.library, bound=scene.ranks <= 2),
            *(word for word in words if "=" not in word),
            *("-n", str(scene.ranks)),
            *(self.on_peers_libfabric() if contestant.name == WEFT and scene.route == "tcp" else []),
            str(self.program(contestant.library)),
        ]
