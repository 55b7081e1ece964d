"""What is raced: the scenes, their cases, and Weft's targets in them."""

from dataclasses import dataclass
from functools import partial
from typing import Literal

Route = Literal["node", "tcp"]

WINDOW_CASES = ("put:8", "get:8", "put:1m", "get:1m", "fetch_and_op:8", "pscw:8", "fence:8")
ACCUMULATE_CASES = ("accumulate:8", "accumulate:4k")
ONE_SIDED_CASES = WINDOW_CASES + ACCUMULATE_CASES
MAIN_CASES = (
    *("pingpong:8", "pingpong:1k", "pingpong:16k", "pingpong:4m", "touched:256k", "stream:8", "stream:64k"),
    *("vector:64k", "reverse:8", "barrier", "allreduce:8", "allreduce:1m", "bcast:1m", "alltoall:1k", "dup"),
    *WINDOW_CASES,
)
APPLICATION_CASES = (
    *("overlap:128k", "overlap:1m", "exchange:4k", "exchange:48k", "exchange:256k", "exchange:3m"),
    *("alltoall_used:256k", "allgather_used:512k", "faces:2m", "waitany:8", "alltoallv:4k", "iallreduce:8"),
    *ACCUMULATE_CASES,
)
VARIANT_CASES = (
    *("touched:8", "touched:4k", "touched:32k", "touched:4m", "wildcard:8", "wildcard:16k"),
    *("vector:1k", "vector:1m", "structs:1k", "structs:256k"),
)
UNITS = {"": 1, "k": 1 << 10, "m": 1 << 20}
SWEEP_CASES = (
    "pingpong:0",
    *(f"pingpong:{1 << power}{unit}" for unit in UNITS for power in range(7 if unit == "m" else 10)),
)

# The wall-clock time of the whole job, in milliseconds. The race measures this one itself.
JOB = "job"


@dataclass(frozen=True)
class Limit:
    """Weft's time in `case` should be at most `factor` times the machine's, or `slack` microseconds more."""

    name: str
    case: str
    factor: float | None = None
    slack: float = 0


@dataclass(frozen=True)
class Scene:
    name: str
    title: str
    cases: tuple[str, ...]
    route: Route = "node"
    ranks: int = 2
    options: tuple[str, ...] = ()
    rounds: int = 5
    seconds: float = 0.04
    mean_target: float | None = None
    worst_target: float | None = None
    limits: tuple[Limit, ...] = ()
    plotted: bool = False
    weft_alone: bool = False  # unless peers are named


NODE_LIMITS = (
    Limit("cache_line", "pingpong:8", 1.3),
    Limit("two_lines", "pingpong:8"),
    Limit("memcpy", "pingpong:4m", 1.1),
)
TCP_LIMITS = (Limit("libfabric", "pingpong:8", 1.05, 0.05), Limit("fi_pingpong", "pingpong:8", 1.1))
ALLREDUCES = ("allreduce:8", "allreduce:1m")

# Several of these cases are near ties, which fewer rounds cannot tell from a loss of a third.
main_scene = partial(Scene, cases=MAIN_CASES, rounds=15)
application_scene = partial(Scene, cases=APPLICATION_CASES, rounds=15)

SCENES = (
    main_scene("node", "One node, 2 ranks", mean_target=0.5, worst_target=1.05, limits=NODE_LIMITS),
    main_scene("tcp", "TCP on loopback, 2 ranks", route="tcp", mean_target=0.85, worst_target=1.1, limits=TCP_LIMITS),
    application_scene("applications-node", "What applications do, on one node", mean_target=0.7, worst_target=1.05),
    application_scene(
        "applications-tcp", "What applications do, over TCP", route="tcp", mean_target=0.85, worst_target=1.15
    ),
    Scene("crowded", "8 ranks on 2 cores", ALLREDUCES, ranks=8, mean_target=0.8, worst_target=1),
    Scene("empty", "A whole empty job of 2 ranks", (JOB,), mean_target=0.6),
    Scene("file", "A collective write, 2 ranks", ("write_3d:256k", "write_3d:16m"), worst_target=1),
    Scene("variants", "Used buffers, wildcards and derived types", VARIANT_CASES, seconds=0.02),
    Scene("threads", "MPI_THREAD_MULTIPLE", ("pingpong:8", "stream:8", "allreduce:8"), options=("--threads",)),
    Scene("idle", "2 busy ranks among 16", ("pingpong:8", "wildcard:8"), ranks=16, options=("--pin",)),
    Scene("sweep-node", "Ping-pong on one node", SWEEP_CASES, seconds=0.02, plotted=True),
    Scene("sweep-tcp", "Ping-pong over TCP", SWEEP_CASES, "tcp", seconds=0.02, plotted=True),
    *(
        Scene(f"scale-{ranks}", f"A ring of {ranks} ranks", (JOB, "memory"), ranks=ranks, rounds=1, weft_alone=True)
        for ranks in (16, 64, 256)
    ),
)


def bytes_of(case: str) -> int:
    size = case.partition(":")[2] or "0"
    digits = size.rstrip("km")
    return int(digits) * UNITS[size[len(digits) :]]
