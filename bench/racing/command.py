"""Races Weft against other MPIs, on two cores and in a network namespace that has only loopback.

It builds Weft, installs the peers that are missing, interleaves the contestants, and prints medians and ratios.
The tables, the samples and the plots are also left in the work folder. Lists are separated by commas.
"""

import argparse
import json
import os
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

from .contestants import BENCH, CONTESTANTS, WEFT, Contestant, Site
from .measure import Runner
from .plot import write_plots
from .report import scene_report, summary
from .scenes import SCENES, Scene

PEERS = [contestant.name for contestant in CONTESTANTS if contestant.name != WEFT]


def words(text: str) -> list[str]:
    return text.lower().replace(",", " ").split()


def positive(text: str) -> float:
    if not 0 < float(text) < 1e6:
        raise ValueError(text)
    return float(text)


def parse_arguments() -> argparse.Namespace:
    scenes = [scene.name for scene in SCENES]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("--scenes", type=words, default=scenes, help=f"of {', '.join(scenes)}; or `sweep` or `scale` for those")
    add("--cases", type=words, help="a name such as `put` picks the scene's own sizes; `put:64k` runs as it is")
    add("--peers", type=words, help=f"of {', '.join(PEERS)}; or `none`")
    add("--rounds", type=positive, help="how many times each contestant runs a scene")
    add("--seconds", type=positive, help="the time for each case")
    add("--timeout", type=positive, default=60, help="the seconds after which a job has failed (60)")
    add("--weft", type=Path, help="a build or an installation of Weft, in place of a fresh Release build")
    add("--without-weft", action="store_true", help="races the peers alone")
    add("--peers-in", type=Path, help="the folder that has, or is to have, openmpi, mpich5 and impi")
    add("--work", type=Path, default=BENCH.parent / "build/race", help="the folder for programs and results")
    add("--verbose", action="store_true", help="prints each command")
    add("--isolated", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    for given, known in ((options.scenes, [*scenes, "sweep", "scale"]), (options.peers or [], [*PEERS, "none"])):
        for name in set(given) - set(known):
            parser.error(f"{name!r} is none of {', '.join(known)}")
    for case in options.cases or []:
        if not re.fullmatch(r"\w+(:\d+[km]?)?", case):
            parser.error(f"{case!r} is no case: write them as in barrier,pingpong:64k")
    return options


def adapt(scene: Scene, options: argparse.Namespace) -> Scene:
    cases: list[str] = []
    for wanted in options.cases or scene.cases:
        own = [case for case in scene.cases if case.partition(":")[0] == wanted.partition(":")[0]]
        cases += [wanted] if own and ":" in wanted else own
    rounds = max(round(options.rounds or scene.rounds), 1)
    return replace(scene, cases=tuple(dict.fromkeys(cases)), rounds=rounds, seconds=options.seconds or scene.seconds)


def entrants(scene: Scene, options: argparse.Namespace) -> list[Contestant]:
    peers = options.peers or ([] if scene.weft_alone else PEERS)
    names = peers if options.without_weft else [WEFT, *peers]
    return [c for c in CONTESTANTS if c.name in names and scene.route in c.routes]


def plan_races(options: argparse.Namespace) -> list[tuple[Scene, list[Contestant]]]:
    chosen = [adapt(s, options) for s in SCENES if {s.name, s.name.partition("-")[0]} & set(options.scenes)]
    plan = [(scene, entrants(scene, options)) for scene in chosen if scene.cases and entrants(scene, options)]
    if not plan:
        sys.exit("race: none of these scenes has any of these cases and contestants")
    return plan


def prepare(site: Site, plan: list[tuple[Scene, list[Contestant]]], build_weft: bool) -> None:
    libraries = {contestant.library for _, contestants in plan for contestant in contestants}
    site.work.mkdir(parents=True, exist_ok=True)
    if build_weft and WEFT in libraries:
        site.build_weft()
    if any(scene.route == "tcp" for scene, _ in plan):
        site.install("openmpi")  # for its libfabric
    for library in sorted(libraries):
        site.install(library)
        site.compile_benchmark(library)
    site.compile_limits()


def run_races(runner: Runner, plan: list[tuple[Scene, list[Contestant]]]) -> int:
    outcomes, reports = [], []
    for scene, contestants in plan:
        outcomes.append(runner.race(scene, contestants))
        reports.append(scene_report(outcomes[-1]))
        print(reports[-1], flush=True)
        if scene.plotted:
            write_plots(outcomes[-1], runner.site.work)
    print(summary(outcomes))
    (runner.site.work / "results.md").write_text("\n".join([summary(outcomes), *reports]))
    (runner.site.work / "samples.json").write_text(json.dumps({o.scene.name: o.samples for o in outcomes}, indent=1))
    print(f"The results are in {runner.site.work}.")
    return int(any(outcome.failed for outcome in outcomes))


def main() -> int:
    options = parse_arguments()
    plan = plan_races(options)
    work = options.work.resolve()
    site = Site(work, (options.peers_in or work / "peers").resolve(), (options.weft or work / "weft").resolve())
    cores = sorted(os.sched_getaffinity(0))[:2]
    if len(cores) < 2:
        sys.exit("race: it takes two processors, and this process may use one")
    try:
        if not options.isolated:
            prepare(site, plan, build_weft=not options.weft)
            unshare = ["unshare", "--net", *(["--map-root-user"] if os.geteuid() else [])]
            os.execvp(unshare[0], [*unshare, sys.executable, *sys.argv, "--isolated"])
        subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
        os.sched_setaffinity(0, cores)
        return run_races(Runner(site, options.timeout, options.verbose), plan)
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"race: {error}")
