"""Results as an SVG bar chart of how many times better barrow is, on a logarithmic scale."""
import math
from collections.abc import Sequence
from dataclasses import dataclass
from xml.sax.saxutils import escape

from .model import Result, Runtime
from .table import number

WIDTH, PLOT_LEFT, PLOT_RIGHT, PLOT_TOP = 880, 340, 830, 70
BAR_HEIGHT, ROW_GAP = 13, 9
RIVALS = {Runtime.NATIVE: ("kernel threads", "#2b6cb0"),
          Runtime.PEER: ("Go, or its pool", "#dd8a2e")}


@dataclass(frozen=True)
class Scale:
    """From two to the power `least` to two to the power `most`."""

    least: int
    most: int

    def x(self, ratio: float) -> float:
        share = (math.log2(ratio) - self.least) / (self.most - self.least)
        return PLOT_LEFT + share * (PLOT_RIGHT - PLOT_LEFT)


def text(x: float, y: float, words: str, anchor: str = "start") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}">{escape(words)}</text>'


def box(x: float, y: float, width: float, height: float, colour: str) -> str:
    return (f'<rect x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height:.1f}"'
            f' fill="{colour}"/>')


def ratios(result: Result) -> dict[Runtime, float]:
    return {rival: ratio for rival in RIVALS if (ratio := result.ratio(rival)) is not None}


def headline_results(results: Sequence[Result]) -> list[Result]:
    """For each row, the first figure that has a ratio as its target."""
    chosen: dict[str, Result] = {}
    for result in results:
        if result.figure.times_native:
            chosen.setdefault(result.row, result)
    return [result for result in chosen.values() if ratios(result)]


def bar(scale: Scale, y: float, ratio: float, colour: str) -> list[str]:
    left, right = sorted([scale.x(1), scale.x(ratio)])
    return [box(left, y, max(right - left, 1), BAR_HEIGHT - 1, colour),
            text(right + 4, y + BAR_HEIGHT - 3, f"{number(ratio)}×")]


def legend() -> list[str]:
    shapes = [text(16, 24, "How many times better barrow is; left of 1× it is worse")]
    for index, (name, colour) in enumerate(RIVALS.values()):
        x = 500 + 180 * index
        shapes += [box(x, 14, 12, 12, colour), text(x + 18, 24, f"against {name}")]
    return shapes


def grid(scale: Scale, bottom: float) -> list[str]:
    shapes = []
    for power in range(scale.least, scale.most + 1):
        x = scale.x(2.0 ** power)
        shapes += [box(x, PLOT_TOP - 8, 1, bottom - PLOT_TOP + 8, "#ddd" if power else "#444"),
                   text(x, PLOT_TOP - 14, f"{number(2.0 ** power)}×", "middle")]
    return shapes


def as_svg(results: Sequence[Result]) -> str:
    shown = headline_results(results)
    powers = [math.log2(ratio) for result in shown for ratio in ratios(result).values()]
    scale = Scale(math.floor(min([-1, *powers])), math.ceil(max([1, *powers])))
    bars, y = [], PLOT_TOP
    for result in shown:
        label = f"{result.row} ({result.figure.unit})"
        bars.append(text(PLOT_LEFT - 12, y + BAR_HEIGHT - 3, label, "end"))
        for rival, ratio in ratios(result).items():
            bars += bar(scale, y, ratio, RIVALS[rival][1])
            y += BAR_HEIGHT
        y += ROW_GAP
    height = y + 10
    return "\n".join([
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}"'
        f' viewBox="0 0 {WIDTH} {height}" font-family="sans-serif" font-size="12" fill="#222">',
        box(0, 0, WIDTH, height, "#fff"), *legend(), *grid(scale, y), *bars, "</svg>", ""])
