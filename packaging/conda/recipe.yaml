package:
  name: weft
  version: 0.2.0

source:
  path: ../..

build:
  number: 0
  skip: not linux
  script:
    # The compilers of this build will be gone, so the wrappers take those in PATH.
    - >-
      cmake -S . -B build-conda -G Ninja $CMAKE_ARGS -DBUILD_TESTING=OFF -DPython3_EXECUTABLE="$BUILD_PREFIX/bin/python"
      -DWEFT_C_COMPILER=cc -DWEFT_CXX_COMPILER:STRING=c++ -DWEFT_FORTRAN_COMPILER=gfortran
    - cmake --build build-conda --parallel "$CPU_COUNT"
    - cmake --install build-conda

requirements:
  build:
    - ${{ compiler('c') }}
    - ${{ compiler('fortran') }}
    - ${{ stdlib('c') }}
    - cmake >=3.21
    - ninja
    - pkg-config
    - python >=3.10
  host:
    - libfabric-devel >=1.17
    - libpmix-devel >=4.2
    - libhwloc
    - rdma-core
    - elfutils
    # The pkg-config files of hwloc and libdw name these.
    - libxml2-devel
    - liblzma-devel
    - zlib
    - zstd
  run_exports:
    - ${{ pin_subpackage('weft', upper_bound='x') }}
  run_constraints: # each has a bin/mpicc of its own
    - mpich <0
    - openmpi <0
    - mvapich <0
    - impi_rt <0

tests:
  - files:
      source: [examples/heat.c, examples/fortran/halo_pscw.f90]
    requirements:
      run:
        - ${{ compiler('c') }}
        - ${{ compiler('fortran') }}
    script:
      - WEFT_CC=$CC mpicc examples/heat.c -o heat -lm
      - mpiexec --timeout 120 -n 4 ./heat 64 20
      - WEFT_SHM=0 FI_PROVIDER=tcp mpiexec --timeout 120 -n 2 ./heat 64 20
      - WEFT_FC=$FC mpifort examples/fortran/halo_pscw.f90 -o halo
      - mpiexec --timeout 120 -n 4 ./halo

about:
  summary: An RDMA-native MPI 5.0
  license: BSD-3-Clause
  license_file: LICENSE
