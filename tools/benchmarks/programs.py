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

from .launch import SOURCE, TIME_LIMIT, Conditions, Process, Setup, Trial, run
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


def real_script_names() -> list[str]:
    return sorted(path.stem for path in SOURCE.glob("tests/real/*.sh") if path.stem != "lib")


def real_script(name: str) -> Measure:
    """Seconds, peak kernel threads."""
    def measure(trial: Trial) -> list[float]:
        conditions = Conditions({"SHIM": "", "LIMIT": str(TIME_LIMIT - 30)})
        output = run([SOURCE / "tests" / "real" / f"{name}.sh"],
                     trial.under_test(conditions, preload="SHIM"))
        trial.require_active()
        threads, seconds = re.findall(r"peak kernel threads (\d+), ([\d.]+) s", output)[-1]
        return [float(seconds), float(threads)]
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
