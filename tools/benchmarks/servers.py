"""Measurements of the workloads that serve, under load, all on loopback."""
import contextlib
import os
import re
import resource
import socket
import time

from .launch import TIME_LIMIT, Command, Conditions, Process, Trial
from .model import Failed, Unavailable
from .programs import Measure

LOOPBACK = "127.0.0.1"


def announced_port(server: Process) -> int:
    server.wait_until("the server's port", lambda: server.output().endswith("\n"))
    return int(server.output())


def free_port() -> int:
    with socket.create_server((LOOPBACK, 0)) as placeholder:
        return int(placeholder.getsockname()[1])


def require_descriptors(count: int) -> None:
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    if most < count + 100:
        raise Unavailable(f"needs a limit of {count + 100} open files")
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))


def apply_load(server: Process, command: Command,
               conditions: Conditions = Conditions()) -> tuple[str, int]:
    """Returns the load generator's report, and the server's peak of kernel threads."""
    peak, deadline = 0, time.monotonic() + TIME_LIMIT
    with Process(command, conditions) as load:
        while load.is_running() and server.is_running():
            if time.monotonic() > deadline:
                raise Failed(f"{load.name} still ran after {TIME_LIMIT} s")
            peak = max(peak, server.kernel_threads())
            time.sleep(0.1)
        if not server.is_running():
            raise server.failure()
        return load.finish(), peak


def number_in(report: str, pattern: str) -> float:
    match = re.search(pattern, report)
    if not match:
        raise Failed(f"the load generator's report has no {pattern}")
    return float(match[1])


def under_wrk(trial: Trial, server: Process, port: int, connections: int,
              conditions: Conditions = Conditions()) -> list[float]:
    report, threads = apply_load(server, [
        "wrk", "-t", 1, "-c", connections, "-d", trial.setup.load_seconds, "--timeout", 30,
        f"http://{LOOPBACK}:{port}/"], conditions)
    if errors := re.search("(Socket errors|Non-2xx).*", report):
        raise Failed(f"wrk: {errors[0]}")
    return [number_in(report, r"Requests/sec: +([\d.]+)"), threads]


def httpd(connections: int, pinned: bool) -> Measure:
    """Requests per second, peak kernel threads. Pinned, the server and wrk get a core each."""
    def measure(trial: Trial) -> list[float]:
        count = trial.setup.size(connections)
        require_descriptors(count)
        serving = loading = Conditions()
        if pinned:
            cpus = sorted(os.sched_getaffinity(0))
            if len(cpus) < 2:
                raise Unavailable("needs two processors")
            serving, loading = Conditions({"GOMAXPROCS": "1"}, cpus[0]), Conditions(cpu=cpus[1])
        with trial.server(trial.workload("httpd"), serving) as server:
            return under_wrk(trial, server, announced_port(server), count, loading)
    return measure


def idle_echo_server(trial: Trial) -> list[float]:
    """The percentage of a core that coecho uses once it has served 1,000 clients, still open."""
    count = trial.setup.size(1000)
    require_descriptors(count)
    yielding = Conditions({"BARROW_COROUTINES": "yield"})
    with trial.server(trial.workload("coecho"), yielding) as server, contextlib.ExitStack() as held:
        address = LOOPBACK, announced_port(server)
        try:
            _silent, *clients = [held.enter_context(socket.create_connection(address, timeout=30))
                                 for _ in range(count + 1)]
            for client in clients:
                client.sendall(b"x")
            if any(client.recv(1) != b"x" for client in clients):
                raise Failed("a wrong echo")
        except OSError as error:
            raise Failed(f"an echo client: {error}") from None
        began, cpu_before = time.monotonic(), server.cpu_seconds()
        time.sleep(2)
        share = (server.cpu_seconds() - cpu_before) / (time.monotonic() - began)
    return [share * 100]
