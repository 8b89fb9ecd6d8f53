"""Real servers under one load: on kernel threads, on barrow, and in the tuned form that a user
would pick instead.

The server has one core and the client another, so the rate is the server's capacity on one core.
All the forms stay up and take short turns, so that the machine's noise falls on each alike. Each is
loaded flat out, and then at half of the native capacity, where requests arrive at random and
latency means something.
"""
import contextlib
import getpass
import os
import signal
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from .launch import (SOURCE, Command, Conditions, Process, Setup, Trial, is_on_barrow,
                     processes_in, run)
from .model import Failed, Runtime, Unavailable
from .servers import LOOPBACK, free_port, require_descriptors

WORKLOADS = SOURCE / "tests" / "workloads"
CONNECTIONS = 1000


@dataclass(frozen=True)
class Load:
    """What tests/workloads/load.c prints, and what the server used meanwhile."""

    rate: float
    p99: float
    starved: float
    cpu_us: float
    threads: float
    group: int  # of the server's processes


def usage_of(group: int) -> tuple[float, int]:
    """The CPU seconds of a process group, and the kernel threads of its largest process."""
    ticks = threads = 0
    for folder in processes_in(group):
        with contextlib.suppress(OSError):
            fields = (folder / "stat").read_text().rpartition(")")[2].split()
            ticks += int(fields[11]) + int(fields[12])
            threads = max(threads, int(fields[17]))
    return ticks / os.sysconf("SC_CLK_TCK"), threads


@dataclass(frozen=True)
class Comparison:
    protocol: str
    request: str
    command: Callable[[Path, int], Command]  # from a folder, which it prepares, and a port
    tuned: Sequence[str] = ()  # the arguments that make it the peer
    warm_up: int = 1  # seconds

    def rounds(self, setup: Setup, runtimes: Sequence[Runtime],
               repeat: int) -> dict[Runtime, list[list[float]]]:
        """For each round, the figures that rows.server_figures describes."""
        cpus = sorted(os.sched_getaffinity(0))
        if len(cpus) < 2:
            raise Unavailable("needs two processors")
        count = setup.size(CONNECTIONS)
        require_descriptors(count)
        with contextlib.ExitStack() as stack:
            servers = {runtime: stack.enter_context(self.running(setup, runtime, cpus))
                       for runtime in runtimes}
            flat_out = [{runtime: load(count, 0) for runtime, load in servers.items()}
                        for _ in range(repeat)]
            half = statistics.median(turn[runtimes[0]].rate for turn in flat_out) / 2
            half_load = [{runtime: load(count, half) for runtime, load in servers.items()}
                         for _ in range(repeat)]
        return {runtime: [figures_of(full[runtime], part[runtime], count)
                          for full, part in zip(flat_out, half_load)] for runtime in runtimes}

    @contextlib.contextmanager
    def running(self, setup: Setup, runtime: Runtime,
                cpus: Sequence[int]) -> Iterator[Callable[..., Load]]:
        with tempfile.TemporaryDirectory(dir=setup.disk) as name:
            folder, port = Path(name), free_port()
            folder.chmod(0o755)
            tuning = self.tuned if runtime is Runtime.PEER else []
            command = [*self.command(folder, port), *tuning]
            conditions = Trial(setup, runtime, folder).under_test(
                Conditions({"GOMAXPROCS": "1"}, cpus[0]))
            with Process(command, conditions) as server:
                def load(connections: int, rate: float, seconds: int = 2) -> Load:
                    return apply_load(server, [
                        setup.workload("load"), self.protocol, port, connections, seconds,
                        round(rate), self.request], Conditions(cpu=cpus[1]), seconds)

                listening = f":{port:04X} 00000000:0000 0A"
                server.wait_until(f"{server.name} to listen",
                                  lambda: listening in Path("/proc/net/tcp").read_text())
                try:
                    # Few connections leave a JIT compiler room to finish.
                    load(8, 0, 1 if setup.quick else self.warm_up)
                    if runtime is Runtime.BARROW and not is_on_barrow(server.pid):
                        raise Failed("barrow was not active")
                    yield load
                finally:
                    with contextlib.suppress(ProcessLookupError):
                        os.killpg(server.pid, signal.SIGKILL)


def await_idle(group: int) -> None:
    """A thousand kernel threads can take seconds to end, on the core that the next form needs."""
    for _ in range(100):
        before = usage_of(group)[0]
        time.sleep(0.2)
        if usage_of(group)[0] - before < 0.03:
            return


def apply_load(server: Process, command: Command, conditions: Conditions, seconds: int) -> Load:
    with Process(command, conditions) as client:
        client.wait_until("the load to begin", client.output)
        before, threads = usage_of(server.pid)
        rate, _, p99, _, _, starved = map(float, client.finish().split()[1:])
    cpu_seconds = usage_of(server.pid)[0] - before
    await_idle(server.pid)
    return Load(rate, p99, starved, cpu_seconds * 1e6 / (rate * seconds), threads, server.pid)


def figures_of(flat_out: Load, half_load: Load, connections: int) -> list[float]:
    fair_turn_ms = 1000 * connections / flat_out.rate
    return [flat_out.rate, flat_out.p99, flat_out.p99 / fair_turn_ms, 100 * flat_out.starved,
            flat_out.threads, half_load.cpu_us, half_load.p99]


def mariadb(folder: Path, port: int) -> Command:
    base = ["--no-defaults", f"--datadir={folder}/data", f"--user={getpass.getuser()}"]
    run(["mariadb-install-db", *base, "--auth-root-authentication-method=normal"])
    (folder / "init.sql").write_text(
        "CREATE OR REPLACE TABLE test.t (id INT PRIMARY KEY, k INT, c CHAR(120)) "
        "SELECT seq AS id, 0 AS k, REPEAT(MD5(seq), 3) AS c FROM test.seq_1_to_10000;\n")
    return ["/usr/sbin/mariadbd", *base, f"--socket={folder}/s", f"--port={port}",
            f"--bind-address={LOOPBACK}", "--skip-name-resolve", "--max-connections=1100",
            f"--init-file={folder}/init.sql"]


def apache(folder: Path, port: int) -> Command:
    modules = "/usr/lib/apache2/modules"
    (folder / "page").write_text("hello\n")
    (folder / "httpd.conf").write_text(f"""
        ServerRoot {folder}
        ServerName localhost
        Listen {LOOPBACK}:{port}
        ListenBacklog 4096
        DefaultRuntimeDir {folder}
        PidFile pid
        ErrorLog errors
        User nobody
        Group nogroup
        <IfDefine tuned>
            LoadModule mpm_event_module {modules}/mod_mpm_event.so
            AsyncRequestWorkerFactor 100
        </IfDefine>
        <IfDefine !tuned>
            LoadModule mpm_worker_module {modules}/mod_mpm_worker.so
        </IfDefine>
        LoadModule authz_core_module {modules}/mod_authz_core.so
        ServerLimit 1
        StartServers 1
        ThreadLimit 1100
        ThreadsPerChild 1100
        MaxRequestWorkers 1100
        MaxSpareThreads 2200
        KeepAliveTimeout 100
        MaxKeepAliveRequests 0
        DocumentRoot {folder}
        """)
    return ["/usr/sbin/apache2", "-f", folder / "httpd.conf", "-DFOREGROUND"]


def varnish(folder: Path, port: int) -> Command:
    rules = folder / "rules.vcl"
    rules.write_text("vcl 4.1; backend default none; sub vcl_recv { return (synth(200)); }")
    return ["/usr/sbin/varnishd", "-F", "-j", "none", "-T", "none", "-a", f"{LOOPBACK}:{port}",
            "-n", folder / "work", "-f", rules, "-p", "thread_pool_min=600"]


def java(_: Path, port: int) -> Command:
    return ["java", "-Xmx512m", "-Djava.net.preferIPv4Stack=true", WORKLOADS / "Threads.java", port]


def python(_: Path, port: int) -> Command:
    return ["/usr/bin/python3", WORKLOADS / "threads.py", port]


THREAD_POOL = ["--thread-handling=pool-of-threads"]
MARIADB_READ = Comparison("mysql", "SELECT c FROM t WHERE id=#", mariadb, THREAD_POOL)
MARIADB_WRITE = Comparison("mysql", "UPDATE t SET k=k+1 WHERE id=#", mariadb, THREAD_POOL)
APACHE = Comparison("http", "/page", apache, ["-Dtuned"])
JAVA = Comparison("http", "/#", java, warm_up=12)
PYTHON = Comparison("http", "/#", python)
VARNISH = Comparison("http", "/", varnish)
