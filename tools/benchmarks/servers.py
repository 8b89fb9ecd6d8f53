"""Measurements of servers under load, all on loopback."""
import contextlib
import getpass
import os
import re
import resource
import socket
import time

from .launch import TIME_LIMIT, Command, Conditions, Process, Trial, run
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


def is_listening(port: int) -> bool:
    with socket.socket() as client:
        return client.connect_ex((LOOPBACK, port)) == 0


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


def varnish(trial: Trial) -> list[float]:
    """Requests per second and peak kernel threads, for a page that needs no backend."""
    connections = trial.setup.size(1000)
    require_descriptors(connections)
    port, rules = free_port(), trial.scratch / "rules.vcl"
    rules.write_text("vcl 4.1; backend default none; sub vcl_recv { return (synth(200)); }")
    with trial.server([
            "/usr/sbin/varnishd", "-F", "-j", "none", "-T", "none", "-a", f"{LOOPBACK}:{port}",
            "-n", trial.scratch / "work", "-f", rules,
            "-p", f"thread_pool_min={connections * 6 // 10}"]) as server:
        server.ends_its_children = True
        server.wait_until("Varnish to listen", lambda: is_listening(port))
        return under_wrk(trial, server, port, connections)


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


def mariadb(trial: Trial) -> list[float]:
    """Queries per second and peak kernel threads, under sysbench with 1,000 connections."""
    connections = trial.setup.size(1000)
    require_descriptors(connections)
    port, folder = free_port(), trial.scratch
    database = ["--no-defaults", f"--datadir={folder}/data", f"--user={getpass.getuser()}",
                "--skip-name-resolve", "--innodb-log-file-size=32M"]
    sysbench = ["sysbench", "oltp_point_select", "--db-driver=mysql", f"--mysql-host={LOOPBACK}",
                f"--mysql-port={port}", "--mysql-user=root", "--mysql-db=test",
                f"--table-size={trial.setup.size(100_000)}"]
    run(["mariadb-install-db", *database, "--auth-root-authentication-method=normal"])
    with trial.server([
            "/usr/sbin/mariadbd", *database, f"--bind-address={LOOPBACK}", f"--port={port}",
            f"--socket={folder}/socket", f"--pid-file={folder}/pid", f"--tmpdir={folder}",
            "--thread-handling=one-thread-per-connection", f"--max-connections={connections + 50}",
            f"--back-log={connections + 50}"]) as server:
        server.wait_until("MariaDB to start", (folder / "pid").exists)
        run([*sysbench, "prepare"])
        report, threads = apply_load(server, [
            *sysbench, f"--threads={connections}", f"--time={trial.setup.load_seconds}", "run"])
    return [number_in(report, r"queries: +\d+ +\(([\d.]+) per sec"), threads]
