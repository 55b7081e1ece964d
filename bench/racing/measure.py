"""Runs a scene: every contestant once in each round, beside the machine's limits."""

import contextlib
import os
import re
import shlex
import signal
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial

from .contestants import Contestant, Site
from .scenes import JOB, Scene

MACHINE = "machine"
Figures = dict[str, float]

# A virtual machine's cores move between sharing a cache and not, which changes every figure several times over.
STATE_CHANGE = 2.5
ATTEMPTS = 3
PATIENCE = 2  # the seconds to wait for the cores to move back


@dataclass
class Outcome:
    scene: Scene
    samples: dict[str, dict[str, list[float]]] = field(default_factory=lambda: defaultdict(lambda: defaultdict(list)))
    failed: set[str] = field(default_factory=set)

    def record(self, name: str, wanted: list[str], figures: Figures) -> None:
        for case in wanted:
            if case in figures:
                self.samples[name][case].append(figures[case])
            else:
                self.failed.add(name)

    def medians(self) -> dict[str, Figures]:
        """By contestant and case."""
        return {
            name: {case: statistics.median(values) for case, values in cases.items()}
            for name, cases in self.samples.items()
        }


@dataclass(frozen=True)
class Runner:
    site: Site
    timeout: float
    verbose: bool

    @contextlib.contextmanager
    def started(self, command: list[str]) -> Iterator["subprocess.Popen[str]"]:
        """A process that is gone afterwards. A launcher is given a moment to end its ranks."""
        if self.verbose:
            print("+", shlex.join(command), file=sys.stderr)
        with subprocess.Popen(
            command,
            cwd=self.site.work,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            start_new_session=True,
        ) as process:
            try:
                yield process
            finally:
                for ending in (signal.SIGTERM, signal.SIGKILL):
                    if process.poll() is None:
                        os.killpg(process.pid, ending)
                        with contextlib.suppress(subprocess.TimeoutExpired):
                            process.wait(3)

    def output_of(self, command: list[str]) -> tuple[str, bool]:
        """What it printed, and whether it succeeded."""
        with self.started(command) as process:
            try:
                output = process.communicate(timeout=self.timeout)[0]
                problem = f"exited with {process.returncode}" if process.returncode else ""
            except subprocess.TimeoutExpired as expiry:
                output, problem = (expiry.output or b"").decode(errors="replace"), f"took over {self.timeout:g} s"
        if problem:
            print(f"race: {shlex.join(command)} {problem}:\n{output[-1500:]}", file=sys.stderr)
        return output, not problem

    def figures_of(self, command: list[str]) -> Figures:
        start = time.perf_counter()
        output, succeeded = self.output_of(command)
        figures = {JOB: (time.perf_counter() - start) * 1000} if succeeded else {}
        return figures | {case: float(value) for case, value in re.findall(r"^(\S+) (\d[\d.e+-]*)$", output, re.M)}

    def fi_pingpong(self, prefix: list[str]) -> Figures:
        command = [*prefix, "fi_pingpong", "-p", "tcp", "-e", "rdm", "-m", "tagged", "-S", "8", "-I", "10000"]
        first, second = map(str, sorted(os.sched_getaffinity(0)))
        with self.started(["taskset", "-c", first, *command]):
            time.sleep(0.5)  # the client does not wait for the server to listen
            output, succeeded = self.output_of(["taskset", "-c", second, *command, "127.0.0.1"])
        return {"fi_pingpong": float(output.split()[-2])} if succeeded else {}

    def limits(self, scene: Scene, names: list[str]) -> Figures:
        prefix = [*self.site.on_peers_libfabric(), "FI_PROVIDER=tcp"] if scene.route == "tcp" else []
        own = [name for name in names if name != "fi_pingpong"]
        figures = self.figures_of([*prefix, str(self.site.work / "limits"), *own])
        return figures | (self.fi_pingpong(prefix) if "fi_pingpong" in names else {})

    def crossing_time(self) -> float:
        return self.figures_of([str(self.site.work / "limits"), "two_lines"])["two_lines"]

    def in_state(self, crossing: float, measure: Callable[[], Figures]) -> Figures:
        """Measures while a cache line crosses as it did before. After some attempts, any state has to do."""

        def unchanged() -> bool:
            return 1 / STATE_CHANGE < self.crossing_time() / crossing < STATE_CHANGE

        for _ in range(ATTEMPTS):
            deadline = time.monotonic() + PATIENCE
            while not (began := unchanged()) and time.monotonic() < deadline:
                time.sleep(0.1)
            figures = measure()
            if began and unchanged():
                return figures
        print("race: the cores have moved, and one sample is from another state", file=sys.stderr)
        return figures

    def race(self, scene: Scene, contestants: list[Contestant]) -> Outcome:
        outcome = Outcome(scene)
        limits = [limit.name for limit in scene.limits if limit.case in scene.cases]
        for turn in range(scene.rounds):
            crossing = statistics.median(self.crossing_time() for _ in range(5))
            if limits:
                outcome.record(MACHINE, limits, self.in_state(crossing, partial(self.limits, scene, limits)))
            first = turn % len(contestants)
            for contestant in contestants[first:] + contestants[:first]:
                cases = [case for case in scene.cases if scene.route == "node" or case not in contestant.not_over_tcp]
                arguments = [f"--seconds={scene.seconds}", *scene.options, *(case for case in cases if case != JOB)]
                if cases and contestant.name not in outcome.failed:
                    run = partial(self.figures_of, [*self.site.command(contestant, scene), *arguments])
                    outcome.record(contestant.name, cases, self.in_state(crossing, run))
        return outcome
