"""The results as Markdown tables."""

import statistics

from .contestants import WEFT
from .measure import MACHINE, Figures, Outcome
from .scenes import JOB

UNITS = {JOB: " (ms)", "memory": " (private MiB a rank)"}


def table(rows: list[list[str]]) -> str:
    widths = [max(len(row[column]) for row in rows) for column in range(len(rows[0]))]
    lines = [[cell.ljust(width) for cell, width in zip(row, widths, strict=True)] for row in rows]
    lines.insert(1, ["-" * width for width in widths])
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def figure(value: float | None) -> str:
    return "" if value is None else f"{value:,.0f}" if value >= 100 else f"{value:#.3g}".rstrip(".")


def verdict(ratio: float, target: float | None) -> str:
    return "" if target is None else f"{target:.2f} {'met' if ratio <= target else 'MISSED'}"


def against_best(medians: dict[str, Figures]) -> dict[str, tuple[float, str]]:
    """For each case that Weft and a peer ran, Weft's figure over the best peer's, and that peer."""
    ratios = {}
    for case, own in medians.get(WEFT, {}).items():
        peers = [(figures[case], name) for name, figures in medians.items() if name != WEFT and case in figures]
        if peers:
            ratios[case] = (own / min(peers)[0], min(peers)[1])
    return ratios


def limits_table(outcome: Outcome) -> str:
    medians = outcome.medians()
    rows = [["Limit", "Machine", "Weft's case", "Ratio", "Target"]]
    for limit in outcome.scene.limits:
        bare, own = medians.get(MACHINE, {}).get(limit.name), medians.get(WEFT, {}).get(limit.case)
        if bare:
            target = limit.factor and max(limit.factor, 1 + limit.slack / bare)
            judged = [f"{own / bare:.2f}", verdict(own / bare, target)] if own else ["", ""]
            rows.append([limit.name, figure(bare), limit.case, *judged])
    return "\n" + table(rows) if len(rows) > 1 else ""


def scene_report(outcome: Outcome) -> str:
    medians = outcome.medians()
    ratios = against_best(medians)
    names = [name for name in medians if name != MACHINE]
    rows = [["Case (us)", *names, *(["Ratio", "Best peer"] if ratios else [])]]
    for case in outcome.scene.cases:
        judged = [f"{ratios[case][0]:.2f}", ratios[case][1]] if case in ratios else ["", ""] if ratios else []
        rows.append([case + UNITS.get(case, ""), *(figure(medians[name].get(case)) for name in names), *judged])
    failures = f"\nFailed: {', '.join(sorted(outcome.failed))}\n" if outcome.failed else ""
    return f"## {outcome.scene.title}\n\n{table(rows)}{limits_table(outcome)}{failures}"


def summary(outcomes: list[Outcome]) -> str:
    rows = [["Scene", "Cases", "Geometric mean", "Target", "Worst case", "Target"]]
    for outcome in outcomes:
        scene = outcome.scene
        ratios = {case: ratio for case, (ratio, _) in against_best(outcome.medians()).items()}
        if ratios:
            mean = statistics.geometric_mean(ratios.values())
            worst, case = max((ratio, case) for case, ratio in ratios.items())
            rows.append(
                [scene.title, f"{len(ratios)} of {len(scene.cases)}"]
                + [f"{mean:.2f}", verdict(mean, scene.mean_target)]
                + [f"{worst:.2f} ({case})", verdict(worst, scene.worst_target)]
            )
    return f"## Weft's time over the best peer's\n\n{table(rows)}" if len(rows) > 1 else ""
