"""Starts programs under one runtime, ends them, and checks that barrow really ran them."""
import contextlib
import os
import re
import resource
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from .model import Failed, Runtime, Unavailable

SOURCE = Path(__file__).resolve().parents[2]
TIME_LIMIT = 300

Command = Sequence[str | int | Path]


@dataclass(frozen=True)
class Setup:
    """What all runs share."""

    build: Path
    go_peer: Path
    disk: Path
    quick: bool

    @property
    def library(self) -> Path:
        return self.build / "libbarrow.so"

    def workload(self, name: str) -> Path:
        path = self.build / "tests" / "workloads" / name
        if not path.exists():
            raise Unavailable(f"{path} was not built")
        return path

    def size(self, full: int) -> int:
        """A count of threads, calls or connections; --quick cuts the large ones a hundredfold."""
        return max(full // 100, min(full, 100)) if self.quick else full

    @property
    def load_seconds(self) -> int:
        return 1 if self.quick else 10


@dataclass(frozen=True)
class Conditions:
    """How one process is started."""

    settings: Mapping[str, str] = field(default_factory=dict)
    cpu: int | None = None
    open_files: int | None = None

    def environment(self) -> dict[str, str]:
        tuning = ("BARROW_", "GOMAXPROCS", "GODEBUG", "LD_PRELOAD", "GLIBC_TUNABLES")
        plain = {name: value for name, value in os.environ.items() if not name.startswith(tuning)}
        return {**plain, **self.settings}

    def apply_to_self(self) -> None:
        most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        limit = min(self.open_files or most, most)
        resource.setrlimit(resource.RLIMIT_NOFILE, (limit, limit))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        if self.cpu is not None:
            os.sched_setaffinity(0, {self.cpu})


class Process:
    """A child in a process group of its own, ended on leaving the `with` block.

    Its output goes to files: a Go program that runs out of threads prints more than a pipe holds.
    """

    def __init__(self, command: Command, conditions: Conditions = Conditions()) -> None:
        self.name = Path(str(command[0])).name
        self._output, self._errors = tempfile.TemporaryFile(), tempfile.TemporaryFile()
        try:
            self._child = subprocess.Popen(
                list(map(str, command)), env=conditions.environment(), stdin=subprocess.DEVNULL,
                stdout=self._output, stderr=self._errors, start_new_session=True,
                preexec_fn=conditions.apply_to_self)
        except FileNotFoundError:
            raise Unavailable(f"needs {self.name}") from None
        self.pid = self._child.pid

    def __enter__(self) -> "Process":
        return self

    def __exit__(self, *exception: object) -> None:
        for number in signal.SIGTERM, signal.SIGKILL:
            if self.is_running():
                os.kill(-self.pid, number)
                with contextlib.suppress(subprocess.TimeoutExpired):
                    self._child.wait(30)
        self._output.close()
        self._errors.close()

    def is_running(self) -> bool:
        return self._child.poll() is None

    def output(self) -> str:
        return os.pread(self._output.fileno(), 1 << 20, 0).decode(errors="replace")

    def kernel_threads(self) -> int:
        """Of the process or of its child, whichever has more."""
        pids = [self.pid, *Path(f"/proc/{self.pid}/task/{self.pid}/children").read_text().split()]
        most = 0
        for pid in pids:
            with contextlib.suppress(FileNotFoundError):
                most = max(most, os.stat(f"/proc/{pid}/task").st_nlink - 2)
        return most

    def cpu_seconds(self) -> float:
        fields = Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()
        user_ticks, system_ticks = fields[11:13]
        return (int(user_ticks) + int(system_ticks)) / os.sysconf("SC_CLK_TCK")

    def wait_until(self, what: str, holds: Callable[[], object]) -> None:
        deadline = time.monotonic() + 60
        while not holds():
            if not self.is_running():
                raise self.failure()
            if time.monotonic() > deadline:
                raise Failed(f"gave up waiting for {what}")
            time.sleep(0.02)

    def finish(self) -> str:
        """Waits for a successful end, and returns the output."""
        try:
            status = self._child.wait(TIME_LIMIT)
        except subprocess.TimeoutExpired:
            raise Failed(f"{self.name} still ran after {TIME_LIMIT} s") from None
        if status != 0:
            raise self.failure()
        return self.output()

    def failure(self) -> Failed | Unavailable:
        errors = os.pread(self._errors.fileno(), 200, 0).decode(errors="replace")
        reason = (errors.splitlines()[:1] or self.output().splitlines()[-1:] or ["no message"])[0]
        if self._child.returncode == 77:
            return Unavailable(reason)
        return Failed(f"{self.name} ended with status {self._child.returncode}: {reason}")


def processes_in(group: int) -> Iterator[Path]:
    for folder in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if os.getpgid(int(folder.name)) == group:
                yield folder


def is_on_barrow(group: int) -> bool:
    for folder in processes_in(group):
        for descriptor in folder.glob("fd/*"):
            with contextlib.suppress(OSError):
                if "barrow-status" in os.readlink(descriptor):
                    return True
    return False


def run(command: Command, conditions: Conditions = Conditions()) -> str:
    with Process(command, conditions) as process:
        return process.finish()


@dataclass(frozen=True)
class Trial:
    """One run of one row under one runtime, with a folder of its own."""

    setup: Setup
    runtime: Runtime
    scratch: Path

    @property
    def log(self) -> Path:
        return self.scratch / "barrow.log"

    def workload(self, name: str, *arguments: str | int | Path) -> Command:
        if self.runtime is Runtime.PEER:
            return [self.setup.go_peer, name, *arguments]
        return [self.setup.workload(name), *arguments]

    def under_test(self, conditions: Conditions) -> Conditions:
        """Adds the runtime's settings, but for those that the conditions have."""
        settings = {"GOMAXPROCS": "2", **conditions.settings}
        if self.runtime is Runtime.BARROW:
            settings = {"LD_PRELOAD": str(self.setup.library), "BARROW_DEBUG": "summary",
                        "BARROW_LOG": str(self.log), **settings}
        return replace(conditions, settings=settings)

    def logged(self) -> str:
        return self.log.read_text() if self.log.exists() else ""

    def require_active(self) -> None:
        if self.runtime is not Runtime.BARROW:
            return
        lines = self.logged()
        self.log.unlink(missing_ok=True)
        if "state=active" not in lines or "state=native" in lines:
            raise Failed("barrow was not active: " + (lines.partition("\n")[0] or "no summary"))

    def figures(self, command: Command, conditions: Conditions = Conditions()) -> list[float]:
        """Runs a workload, and returns the numbers that it printed."""
        output = run(command, self.under_test(conditions))
        self.require_active()
        return [float(word) for word in re.findall(r"(?<![\w.])\d+(?:\.\d+)?", output)]

    @contextlib.contextmanager
    def server(self, command: Command, conditions: Conditions = Conditions()) -> Iterator[Process]:
        with Process(command, self.under_test(conditions)) as process:
            yield process
            if not process.is_running():
                raise process.failure()
        self.require_active()
