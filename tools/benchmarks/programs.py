"""Measurements of programs that run to their end."""
import contextlib
import math
import os
import re
import resource
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from .launch import Conditions, Process, Setup, Trial, run
from .model import Failed, Runtime, Unavailable

Measure = Callable[[Trial], Sequence[float]]


def workload(name: str, *arguments: str | int, **settings: str) -> Measure:
    """The numbers that a workload prints."""
    def measure(trial: Trial) -> list[float]:
        sized = [str(trial.setup.size(word)) if isinstance(word, int) else word
                 for word in arguments]
        return trial.figures(trial.workload(name, *sized), Conditions(settings))
    return measure


def crowd(threads: int, stack_kib: int, **settings: str) -> Measure:
    """KB per thread, kernel threads, seconds."""
    def measure(trial: Trial) -> list[float]:
        bytes_each, *rest = workload("crowd", threads, stack_kib, **settings)(trial)
        return [bytes_each / 1000, *rest]
    return measure


def scaling(kind: str) -> Measure:
    """The cost per waiter among 10,000 and among 100,000, and the ratio of the two."""
    def measure(trial: Trial) -> list[float]:
        many = 100_000
        if kind == "descriptors":
            many = min(many, resource.getrlimit(resource.RLIMIT_NOFILE)[1] - 100)
        [few_cost] = workload("scale", kind, min(10_000, many // 2))(trial)
        try:
            [many_cost] = workload("scale", kind, many)(trial)
        except Failed:
            if trial.runtime is not Runtime.NATIVE:
                raise
            many_cost = math.nan
        return [few_cost, many_cost, many_cost / few_cost]
    return measure


@contextlib.contextmanager
def ordinary_disk(setup: Setup) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(dir=setup.disk) as folder:
        yield Path(folder)
    os.sync()  # or the next run would pay for this one's deletions


@contextlib.contextmanager
def slow_disk(setup: Setup) -> Iterator[Path]:
    """slowfs at 50 ms, backed by tmpfs."""
    with (tempfile.TemporaryDirectory(dir="/dev/shm") as backing,
          tempfile.TemporaryDirectory() as mount,
          Process([setup.workload("slowfs"), backing, mount, 50]) as server):
        try:
            server.wait_until("slowfs to mount", lambda: os.path.ismount(mount))
        except Failed as failure:
            raise Unavailable(f"needs FUSE: {failure}") from None
        yield Path(mount)


def logstorm(disk: Callable[[Setup], contextlib.AbstractContextManager[Path]], writers: int,
             files_each: int, open_files: int | None = None) -> Measure:
    """Files per second, peak kernel threads, the heartbeat's p99 delay."""
    def measure(trial: Trial) -> list[float]:
        with disk(trial.setup) as folder:
            command = trial.workload("logstorm", folder, trial.setup.size(writers), files_each)
            return trial.figures(command, Conditions(open_files=open_files))
    return measure


def selected(measure: Measure, *positions: int) -> Measure:
    def narrowed(trial: Trial) -> list[float]:
        values = measure(trial)
        return [values[position] for position in positions]
    return narrowed


def slow_faults(trial: Trial) -> list[float]:
    scenes = trial.setup.build / "tests" / "scenes" / "incidents"
    return trial.figures([scenes / "mapped_file_on_a_slow_disk", "measure"])


def contention(kind: str, procs: int) -> Measure:
    """What tests/counting/count.c counts, for each operation."""
    def measure(trial: Trial) -> list[float]:
        library = trial.setup.build / "libbarrow-counting.so"
        if not library.exists():
            raise Unavailable(f"{library} was not built")
        operations = float(run(
            trial.workload("apart", kind, 128, trial.setup.size(10_000)),
            trial.under_test(Conditions({"GOMAXPROCS": str(procs), "LD_PRELOAD": str(library)}))))
        counts = re.findall(r"(?:locks|writes)=(\d+)", trial.logged())
        trial.require_active()
        return [int(count) / operations for count in counts]
    return measure


def start_up(trial: Trial) -> list[float]:
    """Microseconds to start and end a program that has no threads."""
    environment = trial.under_test(Conditions()).environment()
    count = trial.setup.size(1000)
    began = time.perf_counter()
    for _ in range(count):
        if os.waitpid(os.posix_spawn("/bin/true", ["true"], environment), 0)[1] != 0:
            raise Failed("/bin/true failed")
    seconds = time.perf_counter() - began
    if trial.logged():
        raise Failed("barrow did not stay dormant")
    return [seconds * 1e6 / count]
