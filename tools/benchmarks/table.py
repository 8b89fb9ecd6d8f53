"""Results as a table, for a terminal or in Markdown."""
import math
from collections.abc import Sequence

from .model import Result, Runtime

HEADINGS = ["Row", "Figure", "Native", "barrow", "Peer", "× native", "× peer", "Target", "Met"]
NUMERIC_COLUMNS = range(2, 7)


def number(value: float | None) -> str:
    if value is None:
        return ""
    if math.isnan(value):
        return "failed"
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def ratio(result: Result, rival: Runtime) -> str:
    quartiles = result.quartiles(rival)
    spread = f" ({number(quartiles[0])}–{number(quartiles[1])})" if quartiles else ""
    return number(result.ratio(rival)) + spread


def targets(result: Result) -> str:
    figure = result.figure
    parts = [("{}× native", figure.times_native), (f"{{}}× {result.peer}", figure.times_peer),
             ("at most {}", figure.at_most)]
    return ", ".join(text.format(number(value)) for text, value in parts if value is not None)


def cells(results: Sequence[Result], judged: bool) -> list[list[str]]:
    lines = [HEADINGS]
    for index, result in enumerate(results):
        continues_row = index > 0 and results[index - 1].row == result.row
        lines.append([
            "" if continues_row else result.row, result.figure.unit,
            *(number(result.median(runtime)) for runtime in Runtime),
            ratio(result, Runtime.NATIVE), ratio(result, Runtime.PEER),
            targets(result), result.verdict() if judged else ""])
    return lines


def as_text(results: Sequence[Result], judged: bool) -> str:
    lines = cells(results, judged)
    widths = [max(map(len, column)) for column in zip(*lines)]
    return "\n".join(
        "  ".join(cell.rjust(width) if column in NUMERIC_COLUMNS else cell.ljust(width)
                  for column, (cell, width) in enumerate(zip(line, widths))).rstrip()
        for line in lines)


def as_markdown(results: Sequence[Result], judged: bool) -> str:
    headings, *lines = cells(results, judged)
    rule = ["--:" if column in NUMERIC_COLUMNS else "---" for column in range(len(headings))]
    return "\n".join(f"| {' | '.join(line)} |" for line in [headings, rule, *lines])
