"""SVG plots of a sweep, with logarithmic axes."""

import math
from dataclasses import dataclass
from html import escape
from pathlib import Path

from .contestants import CONTESTANTS, WEFT
from .measure import MACHINE, Outcome
from .scenes import bytes_of

WIDTH, HEIGHT = 760, 420
LEFT, RIGHT, TOP, BOTTOM = 60, 630, 40, 380
PALETTE = ("#d55e00", "#0072b2", "#56b4e9", "#cc79a7", "#555555", "#009e73", "#e69f00")
COLOURS = {contestant.name: colour for contestant, colour in zip(CONTESTANTS, PALETTE, strict=True)}

Curves = dict[str, list[tuple[int, float]]]


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    start: int
    end: int

    def place(self, value: float) -> float:
        share = math.log(value / self.low) / math.log(self.high / self.low)
        return round(self.start + share * (self.end - self.start), 1)


def text(x: float, y: float, words: str, anchor: str = "middle", colour: str = "black") -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}" fill="{colour}">{escape(words)}</text>'


def size_label(power: int) -> str:
    return f"{1 << power % 10} {('B', 'KiB', 'MiB', 'GiB')[power // 10]}"


def draw(title: str, curves: Curves) -> str:
    sizes, values = zip(*(point for curve in curves.values() for point in curve), strict=True)
    decades = range(math.floor(math.log10(min(values))), math.floor(math.log10(max(values))) + 2)
    across = Axis(1, max(*sizes, 2), LEFT, RIGHT)
    up = Axis(10.0 ** decades[0], 10.0 ** decades[-1], BOTTOM, TOP)
    parts = [f'<rect width="{WIDTH}" height="{HEIGHT}" fill="white"/>', text((LEFT + RIGHT) / 2, TOP - 16, title)]
    for decade in decades:
        y = up.place(10.0**decade)
        parts += [f'<path d="M{LEFT} {y}H{RIGHT}" stroke="#ddd"/>', text(LEFT - 6, y + 4, f"{10.0**decade:g}", "end")]
    for power in range(0, max(sizes).bit_length(), 3):
        x = across.place(1 << power)
        parts += [f'<path d="M{x} {TOP}V{BOTTOM}" stroke="#ddd"/>', text(x, BOTTOM + 18, size_label(power))]
    for row, (name, curve) in enumerate(curves.items()):
        points = " ".join(f"{across.place(size)},{up.place(value)}" for size, value in curve)
        style = f'fill="none" stroke="{COLOURS[name]}" stroke-width="{3 if name == WEFT else 1.5}"'
        parts += [
            f'<polyline points="{points}" {style}/>',
            text(RIGHT + 14, TOP + 20 * row, name, "start", COLOURS[name]),
        ]
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {HEIGHT}" font-family="sans-serif"'
    return "\n".join([f'{opening} font-size="13">', *parts, "</svg>\n"])


def write_plots(outcome: Outcome, folder: Path) -> None:
    latency = {
        name: sorted((bytes_of(case), time) for case, time in figures.items() if bytes_of(case))
        for name, figures in outcome.medians().items()
        if name != MACHINE
    }
    if not any(latency.values()):
        return
    bandwidth = {name: [(size, size / time) for size, time in curve] for name, curve in latency.items()}
    scene = outcome.scene
    (folder / f"{scene.name}-latency.svg").write_text(draw(f"{scene.title}: microseconds one way", latency))
    (folder / f"{scene.name}-bandwidth.svg").write_text(draw(f"{scene.title}: MB/s", bandwidth))
