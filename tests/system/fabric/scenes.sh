#!/bin/bash
# What the scripts here share. Each is run as SCRIPT WEFT TESTS SCENE, with the builds that have the library and the
# tests' programs, and runs that one of its functions in a network of its own.
set -euo pipefail
[ $$ = 1 ] || exec unshare --map-root-user --net --pid --fork --mount-proc --kill-child "$0" "$@"
weft=$1 tests=$2
PATH=$weft/bin:$tests/tests/system/fabric:$PATH
export WEFT_SHM=0 FI_PROVIDER=tcp LD_LIBRARY_PATH=$weft/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
ip link set lo up

job() {
    mpiexec --bind-to none --timeout "${TEST_SECONDS:-60}" "$@"
}

# play PERSONALITY
play() {
    export ENFORCER=$1 LD_LIBRARY_PATH=$tests/tests/enforcer:$LD_LIBRARY_PATH
}

# interface NAME ADDRESS
interface() {
    ip link add "$1" up type veth peer name "to-$1"
    ip link set "to-$1" up
    ip address add "$2" dev "$1"
}

# expect PATTERN COMMAND...: the output stays in $output.
expect() {
    output=$("${@:2}" 2>&1) || true
    also "$1"
}

# The same, for a command that must also exit with 0.
succeeds() {
    output=$("${@:2}" 2>&1) || { printf 'status %s after:\n%s\n' $? "$output" && exit 1; }
    also "$1"
}

also() {
    grep -qzE "$1" <<<"$output" || { printf 'expected %s in:\n%s\n' "$1" "$output" && exit 1; }
}

but_not() {
    ! grep -qzE "$1" <<<"$output" || { printf 'did not expect %s in:\n%s\n' "$1" "$output" && exit 1; }
}
