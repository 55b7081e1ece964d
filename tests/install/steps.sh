#!/bin/bash
# What the tests of installations share. Their output goes to a log, which is shown if a step fails.
set -Eeuo pipefail
source=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
scratch=$(realpath "$(mktemp -d)")
trap 'rm -rf "$scratch"' EXIT
trap 'cat "$scratch/log" >&2; echo "failed: $BASH_COMMAND" >&2' ERR
exec 3>&1 >"$scratch/log"
unset LD_LIBRARY_PATH

passed() {
    echo "passed: $1" >&3
}

enter() {
    mkdir "$scratch/$1"
    cd "$scratch/$1"
    cp "$source/examples/heat.c" .
    [ ! -d "$source/tests/install/$1" ] || cp "$source/tests/install/$1"/* .
}

# use PREFIX: the steps that follow are about this installation.
use() {
    prefix=$1
    PATH=$prefix/bin:$PATH
    lib=$(mpicc --showme:libdirs)
    [[ $lib == "$prefix"/* ]]
}

# check WHAT PROGRAM [MPIEXEC OPTION...]: the program loads the installed library, and gets the right answer.
check() {
    [[ $(ldd "$2" | awk '/libmpi_abi/ { print $3 }' | xargs realpath) == "$lib"/* ]]
    mpiexec --timeout 120 -n 4 "${@:3}" "$2" 64 20 | grep -x passed
    passed "$1"
}

# Each part of the installation finds the others.
check_neighbours() {
    weft-info --version | grep "in $prefix\$"
    mpicc -g "$source/tests/install/neighbours.c" -o neighbours
    timeout 120 ./neighbours | grep -x "spawned by $(mpicc --showme:version)"
    (ulimit -c 0 && ! ./neighbours crash) 2>&1 | grep 'main at .*neighbours\.c'

    # Weft's libmpi.so does not get in the way of other MPIs' programs, on Weft or on their own library.
    for mpi in mpich openmpi; do
        "mpicc.$mpi" -w heat.c -o "$mpi" -lm
        LD_LIBRARY_PATH=$lib WEFT_VERBOSE=1 mpiexec --timeout 120 -n 2 "./$mpi" 64 20 2>&1 |
            grep -cE 'translating the ABI of|^passed$' | grep -x 3
        LD_LIBRARY_PATH=$lib ldd "./$mpi" | grep -F "$lib" && false
    done

    read -ra flags < <(PKG_CONFIG_PATH=$lib/pkgconfig pkg-config --cflags --libs mpi)
    cc heat.c -o heat "${flags[@]}" -lm
    check "mpi.pc and the neighbours of ${lib#"$scratch"/}" ./heat
}
