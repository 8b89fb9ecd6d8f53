"""Results as a table, for a terminal or in Markdown."""
import math
from collections.abc import Sequence

from .model import Figure, Result, Runtime

HEADINGS = ["Row", "Figure", "Native", "barrow", "Go", "× native", "× Go", "Target", "Met"]
NUMERIC_COLUMNS = range(2, 7)


def number(value: float | None) -> str:
    if value is None:
        return ""
    if math.isnan(value):
        return "failed"
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def targets(figure: Figure) -> str:
    parts = [("{}× native", figure.times_native), ("{}× Go", figure.times_go),
             ("at most {}", figure.at_most)]
    return ", ".join(text.format(number(value)) for text, value in parts if value is not None)


def cells(results: Sequence[Result], judged: bool) -> list[list[str]]:
    lines = [HEADINGS]
    for index, result in enumerate(results):
        continues_row = index > 0 and results[index - 1].row == result.row
        verdict = result.meets_targets() if judged else None
        lines.append([
            "" if continues_row else result.row, result.figure.unit,
            *(number(result.median(runtime)) for runtime in Runtime),
            number(result.ratio(Runtime.NATIVE)), number(result.ratio(Runtime.GO)),
            targets(result.figure), {True: "yes", False: "NO", None: ""}[verdict]])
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
