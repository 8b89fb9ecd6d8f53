"""Runs the workloads natively, on barrow and on a peer, in turns, and prints medians and ratios.

The peer is Go for a workload, and for a server its own thread pool. A ratio says how many times
better barrow is: the median of the rounds, and its quartiles. Use an otherwise idle machine: the
largest rows take every kernel thread that it will give. The exit status is 1 if a run on barrow
failed; a missed target only shows in the table.
"""
import argparse
import fnmatch
import math
import os
import platform
import re
import shutil
import signal
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from . import chart, table
from .comparison import Comparison
from .launch import SOURCE, Setup, Trial, run
from .model import Failed, Result, Runtime, Unavailable
from .rows import GO, ROWS, Row


def parse_arguments() -> tuple[argparse.Namespace, list[Row]]:
    parser = argparse.ArgumentParser(prog="tools/bench", description=__doc__)
    add = parser.add_argument
    add("rows", nargs="*", metavar="ROW",
        help="a row's name, its first words (ring, server) or a pattern; the default is all")
    add("--list", action="store_true", help="only list the rows")
    add("--repeat", type=int, default=5, metavar="N", help="runs per median (default: 5)")
    add("--runtime", action="append", choices=["native", "barrow", "peer", "go"],
        help="measure only this one; may be repeated; go is the peer")
    add("--quick", action="store_true", help="tiny sizes, to see that the rows run at all")
    add("--build", type=Path, metavar="DIR",
        help="a finished build with tests (default: build/release, brought up to date)")
    add("--go", metavar="PROGRAM", help="the Go toolchain (default: go, if on PATH)")
    add("--disk", type=Path, default=Path("/var/tmp"), metavar="DIR",
        help="a folder on the ordinary disk (default: /var/tmp)")
    add("--markdown", type=Path, metavar="FILE", help="also write the table there")
    add("--svg", type=Path, metavar="FILE", help="also draw a chart there")
    options = parser.parse_intermixed_args()

    if options.repeat < 1:
        parser.error("--repeat takes a number from 1")
    if options.go and not shutil.which(options.go):
        parser.error(f"--go: cannot run {options.go}")
    if options.build and not (options.build / "libbarrow.so").exists():
        parser.error(f"--build: no libbarrow.so in {options.build}")
    outputs = [path for path in (options.markdown, options.svg) if path]
    for folder in options.disk, *(path.parent for path in outputs):
        if not folder.is_dir():
            parser.error(f"{folder} is not a folder")
    names: set[str] = set()
    for pattern in options.rows or ["*"]:
        if not (matches := names_matching(pattern)):
            parser.error(f"no row matches {pattern}; see --list")
        names.update(matches)
    return options, [row for row in ROWS if row.name in names]


def names_matching(pattern: str) -> list[str]:
    names = [row.name for row in ROWS]
    return fnmatch.filter(names, pattern) or fnmatch.filter(names, f"{pattern}-*")


def progress(message: str) -> None:
    print(f"bench: {message}", file=sys.stderr, flush=True)


def build_release() -> Path:
    build = SOURCE / "build" / "release"
    progress(f"building in {build}")
    run(["cmake", "-S", SOURCE, "--preset", "release"])
    run(["cmake", "--build", build, "--parallel", len(os.sched_getaffinity(0))])
    return build


def describe_method(options: argparse.Namespace, go: str | None) -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    facts = [f"{len(os.sched_getaffinity(0))} CPUs of {model[1] if model else 'an unknown model'}",
             f"Linux {platform.release()}", " ".join(platform.libc_ver())]
    if go:
        facts.append(run([go, "version"]).split()[2])
    method = f"{', '.join(facts)}; medians of {options.repeat} paired rounds."
    return method + (" Tiny sizes, so the figures mean little." if options.quick else "")


def measure_row(row: Row, setup: Setup, runtimes: Sequence[Runtime], repeat: int,
                notes: list[str]) -> list[Result]:
    """The runtimes take turns, so that a drift in the machine's speed touches all alike."""
    results = [Result(row.name, figure, row.peer) for figure in row.figures]
    working = [runtime for runtime in row.runtimes if runtime in runtimes]
    if row.peer == GO and Runtime.PEER in working and not setup.go_peer.exists():
        working.remove(Runtime.PEER)
    if isinstance(row.measure, Comparison):
        try:
            rounds = row.measure.rounds(setup, working, repeat) if working else {}
        except Failed as failure:
            notes.append(f"{row.name}: {failure}")
            rounds = {runtime: [[math.nan] * len(results)] for runtime in working}
        for index, result in enumerate(results):
            result.samples = {runtime: [values[index] for values in each]
                              for runtime, each in rounds.items()}
        return results
    for _ in range(repeat):
        for runtime in list(working):
            with tempfile.TemporaryDirectory() as scratch:
                try:
                    values = row.measure(Trial(setup, runtime, Path(scratch)))
                except Failed as failure:
                    reason = str(failure).replace(scratch, "DIR")
                    notes.append(f"{row.name}, {runtime.value}: {reason}")
                    values = [math.nan] * len(results)
                    working.remove(runtime)
            for result, value in zip(results, values, strict=True):
                result.samples.setdefault(runtime, []).append(value)
    return results


def measure_rows(rows: Sequence[Row], setup: Setup, runtimes: Sequence[Runtime], repeat: int,
                 notes: list[str]) -> list[Result]:
    results = []
    for row in rows:
        progress(f"{row.name}: {row.description}")
        try:
            results += measure_row(row, setup, runtimes, repeat, notes)
        except Unavailable as reason:
            notes.append(f"{row.name} was skipped: {reason}")
        except KeyboardInterrupt:
            notes.append(f"interrupted during {row.name}")
            break
    return results


def report(options: argparse.Namespace, method: str, results: Sequence[Result],
           notes: Sequence[str]) -> None:
    judged = not options.quick
    ending = "\n" + "".join(f"\n- {note}" for note in notes) if notes else ""
    print(f"{method}\n\n{table.as_text(results, judged)}{ending}")
    if options.markdown:
        options.markdown.write_text(f"{method}\n\n{table.as_markdown(results, judged)}{ending}\n",
                                    encoding="utf-8")
    if options.svg:
        options.svg.write_text(chart.as_svg(results), encoding="utf-8")


def benchmark(options: argparse.Namespace, rows: Sequence[Row], go_peer: Path) -> list[Result]:
    notes: list[str] = []
    asked = ["peer" if name == "go" else name for name in options.runtime or []]
    runtimes = [runtime for runtime in Runtime if not asked or runtime.value in asked]
    go = None
    if Runtime.PEER in runtimes and any(Runtime.PEER in row.runtimes and row.peer == GO
                                        for row in rows):
        if go := options.go or shutil.which("go"):
            run([go, "build", "-o", go_peer, SOURCE / "tests" / "workloads" / "peer.go"])
        else:
            notes.append("Go was not measured: it is not on PATH; see --go")
    build = options.build.resolve() if options.build else build_release()
    setup = Setup(build, go_peer, options.disk, options.quick)
    results = measure_rows(rows, setup, runtimes, options.repeat, notes)
    report(options, describe_method(options, go), results, notes)
    return results


def main() -> int:
    options, rows = parse_arguments()
    if options.list:
        for row in rows:
            print(f"{row.name:24}{row.description}")
        return 0
    # Servers and mounts are cleaned up on the way out of an interrupt.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with tempfile.TemporaryDirectory() as folder:
            results = benchmark(options, rows, Path(folder) / "peer")
    except (Failed, Unavailable) as problem:
        progress(f"cannot prepare: {problem}")
        return 1
    return int(any(math.isnan(result.median(Runtime.BARROW) or 0) for result in results))
