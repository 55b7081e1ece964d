# Spack's own modules are there only when Spack reads this file.
# mypy: disable-error-code="import-not-found, misc"

from pathlib import Path
from types import ModuleType

from spack.package import (
    EnvironmentModifications,
    LibraryList,
    Spec,
    depends_on,
    find_libraries,
    license,
    provides,
    requires,
    version,
)
from spack_repo.builtin.build_systems.cmake import CMakePackage


class Weft(CMakePackage):
    """An RDMA-native MPI 5.0, on libfabric, PMIx and hwloc."""

    git = Path(__file__).resolve().parents[6].as_uri()  # the checkout that holds this file

    license("BSD-3-Clause")
    version("main", branch="main")
    provides("mpi@:5.0")
    requires("platform=linux")

    depends_on("c", type="build")
    depends_on("cxx", type="build")
    depends_on("fortran", type="build")
    depends_on("cmake@3.21:", type="build")
    depends_on("pkgconfig", type="build")
    depends_on("python@3.10:", type="build")
    depends_on("libfabric@1.17:")
    depends_on("rdma-core")
    depends_on("pmix@4.2:")
    depends_on("hwloc@2.1:")
    depends_on("elfutils@0.176:")

    def cmake_args(self) -> list[str]:
        # mpicc runs the real compilers, since Spack's wrappers work only within a build.
        return [
            self.define("BUILD_TESTING", False),
            self.define("WEFT_C_COMPILER", self["c"].cc),
            self.define("WEFT_CXX_COMPILER", self["cxx"].cxx),
            self.define("WEFT_FORTRAN_COMPILER", self["fortran"].fortran),
        ]

    @property
    def libs(self) -> LibraryList:
        wants_fortran = "fortran" in self.spec.last_query.extra_parameters
        names = ["libmpi_fortran", "libmpi_abi"] if wants_fortran else ["libmpi_abi"]
        return find_libraries(names, root=self.prefix, recursive=True)

    def setup_dependent_package(self, module: ModuleType, dependent_spec: Spec) -> None:
        self.spec.mpicc = self.prefix.bin.mpicc
        self.spec.mpicxx = self.prefix.bin.mpicxx
        self.spec.mpif77 = self.prefix.bin.mpif77
        self.spec.mpifc = self.prefix.bin.mpifort

    def setup_dependent_build_environment(self, env: EnvironmentModifications, dependent_spec: Spec) -> None:
        for language in ("cc", "cxx", "fc"):
            if wrapper := getattr(dependent_spec.package.module, f"spack_{language}", None):
                env.set(f"WEFT_{language.upper()}", wrapper)
