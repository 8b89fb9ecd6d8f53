"""Asks `barrow doctor` about each server of tools/bench while it runs flat out on kernel threads,
and then measures what it gains on barrow, in paired turns. Use an otherwise idle machine.

The gain is the requests served for each second of CPU, as a multiple of the native figure.
"""
import argparse
import json
import os
import signal
import statistics
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from .command import build_release
from .comparison import CONNECTIONS, Comparison
from .launch import Setup, processes_in, run
from .model import Failed, Runtime, Unavailable
from .rows import ROWS
from .servers import require_descriptors

SERVERS = {row.name.removeprefix("server-"): row.measure for row in ROWS
           if isinstance(row.measure, Comparison)}


def ask_doctor(setup: Setup, group: int) -> Any:
    """About the process of that group that has the most threads, once the load is steady."""
    time.sleep(1.5)
    busiest = max(processes_in(group), key=lambda folder: len(os.listdir(folder / "task")))
    return json.loads(run([setup.build / "barrow", "doctor", "--json", "-d", 2, busiest.name]))


def compare(name: str, setup: Setup, options: argparse.Namespace) -> str:
    cpus = sorted(os.sched_getaffinity(0))
    if len(cpus) < 2:
        raise Unavailable("needs two processors")
    require_descriptors(CONNECTIONS)
    with (SERVERS[name].running(setup, Runtime.NATIVE, cpus) as native,
          SERVERS[name].running(setup, Runtime.BARROW, cpus) as barrow,
          ThreadPoolExecutor() as beside):
        turns = [(native(CONNECTIONS, 0), barrow(CONNECTIONS, 0)) for _ in range(options.repeat)]
        asked = beside.submit(ask_doctor, setup, turns[0][0].group)
        native(CONNECTIONS, 0, 4)
        doctor = asked.result()
    if options.verbose:
        print(name, doctor["measured"], file=sys.stderr)
    gains = [before.cpu_us / after.cpu_us for before, after in turns]
    gain, expected = statistics.median(gains), doctor["expected_gain"]
    return (f"| {name} | {expected:.2f} | {gain:.2f} ({min(gains):.2f} to {max(gains):.2f}) "
            f"| {expected / gain - 1:+.0%} | {doctor['threads_on_barrow']} "
            f"| {max(after.threads for _, after in turns):.0f} |")


def main() -> int:
    parser = argparse.ArgumentParser(prog="tools/check-estimate", description=__doc__)
    add = parser.add_argument
    add("servers", nargs="*", metavar="SERVER", help=f"any of {', '.join(SERVERS)}; default: all")
    add("--repeat", type=int, default=5, metavar="N", help="turns per median (default: 5)")
    add("--build", type=Path, metavar="DIR", help="a finished build (default: build/release)")
    add("--verbose", action="store_true", help="also print what doctor measured")
    options = parser.parse_intermixed_args()
    if options.repeat < 1:
        parser.error("--repeat takes a number from 1")
    if unknown := set(options.servers) - set(SERVERS):
        parser.error(f"no server is called {unknown.pop()}; see --help")
    # Servers are ended on the way out of an interrupt.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    build = options.build.resolve() if options.build else build_release()
    setup = Setup(build, go_peer=Path(), disk=Path("/var/tmp"), quick=False)
    print("| Server | Expected gain | Measured (range) | Error | Expected threads | Measured |\n"
          "|---|--:|--:|--:|--:|--:|")
    failed = False
    for name in options.servers or SERVERS:
        try:
            print(compare(name, setup, options), flush=True)
        except (Failed, Unavailable) as problem:
            print(f"check-estimate: {name}: {problem}", file=sys.stderr)
            failed |= isinstance(problem, Failed)
    return int(failed)
