"""Every benchmark, with barrow's targets. GOMAXPROCS is 2 unless a row says otherwise."""
from dataclasses import dataclass

from . import comparison
from .model import Figure, Runtime
from .programs import (Measure, contention, crowd, logstorm, ordinary_disk, scaling, selected,
                       slow_disk, slow_faults, start_up, workload)
from .servers import httpd, idle_echo_server

GO = "Go"
WITHOUT_PEER = (Runtime.NATIVE, Runtime.BARROW)
WITH_PEER = (*WITHOUT_PEER, Runtime.PEER)

# These shrink glibc's spare TLS, so that an idle thread fits one page.
LEAN_TUNABLES = "glibc.rtld.nns=1:glibc.rtld.optional_static_tls=0"


@dataclass(frozen=True)
class Row:
    name: str
    description: str
    measure: Measure | comparison.Comparison
    figures: list[Figure]  # in the order in which `measure` returns them
    runtimes: tuple[Runtime, ...] = WITHOUT_PEER
    peer: str = GO


def threads(at_most: int | None = None) -> Figure:
    return Figure("kernel threads", at_most=at_most)


def rate(unit: str, times_native: float | None = None, times_peer: float | None = None) -> Figure:
    return Figure(unit, higher_is_better=True, times_native=times_native, times_peer=times_peer)


def server_figures(times_native: float, times_peer: float | None = None) -> list[Figure]:
    """A fair turn is the number of connections divided by the rate."""
    return [rate("requests/s", times_native, times_peer), Figure("p99, ms"),
            Figure("p99, fair turns", at_most=3), Figure("% starved", at_most=0), threads(16),
            Figure("half load: CPU us each", times_native=1),
            Figure("half load: p99, ms", times_native=1)]


REAL_SERVERS = [
    Row("server-mariadb-read", "MariaDB, point selects", comparison.MARIADB_READ,
        server_figures(1.4, 1), WITH_PEER, "its pool"),
    Row("server-mariadb-write", "MariaDB, single-row updates", comparison.MARIADB_WRITE,
        server_figures(1.4), WITH_PEER, "its pool"),
    Row("server-apache", "Apache's worker MPM, a small file", comparison.APACHE,
        server_figures(1, 1), WITH_PEER, "event MPM"),
    Row("server-java", "Threads.java", comparison.JAVA, server_figures(2.5)),
    Row("server-python", "threads.py", comparison.PYTHON, server_figures(2)),
    Row("server-varnish", "Varnish, a page that needs no backend", comparison.VARNISH,
        server_figures(1.3)),
]

SWITCHING = [
    Row("ring-2", "ring 2 400000 1", workload("ring", 2, 400_000, 1),
        [Figure("ns per hop", times_native=15, times_peer=1)], WITH_PEER),
    Row("ring-1000", "ring 1000 400000 1", workload("ring", 1000, 400_000, 1),
        [Figure("ns per hop", times_native=20, times_peer=0.67)], WITH_PEER),
    Row("ring-1000-busy", "ring 1000 400000 100", workload("ring", 1000, 400_000, 100),
        [Figure("ns per hop", times_native=12)], WITH_PEER),
    Row("spawn-1", "spawn 50000 1", workload("spawn", 50_000, 1),
        [Figure("ns per thread", times_native=30, times_peer=1)], WITH_PEER),
    Row("spawn-100", "spawn 50000 100", workload("spawn", 50_000, 100),
        [Figure("ns per thread", times_native=25)], WITH_PEER),
    Row("hogs", "hogs 8 200", workload("hogs", 8, 200),
        [Figure("median delay, ms"),
         Figure("p99 delay, ms", times_native=1, times_peer=5, at_most=10)], WITH_PEER),
    Row("hogs-one-p", "hogs 8 200, with one P", workload("hogs", 8, 200, GOMAXPROCS="1"),
        [Figure("median delay, ms"), Figure("p99 delay, ms", at_most=10)], WITH_PEER),
    Row("group-commit", "group_commit, with one P",
        selected(workload("group_commit", GOMAXPROCS="1"), 0, 2),
        [rate("requests"), Figure("p99 wait, ms", at_most=60)]),
    Row("late-timer", "late_timer", selected(workload("late_timer"), 0),
        [Figure("lateness, ms", at_most=0.6)]),
]

SERVERS = [
    Row("httpd-10000", "httpd, 10,000 connections, server and wrk on a core each",
        httpd(10_000, pinned=True), [rate("requests/s", 1.3, 1), threads(16)], WITH_PEER),
    Row("httpd-10000-unpinned", "httpd, 10,000 connections, sharing the cores with wrk",
        httpd(10_000, pinned=False), [rate("requests/s", 1), threads(16)], WITH_PEER),
    Row("httpd-1", "httpd, one connection, server and wrk on a core each",
        httpd(1, pinned=True), [rate("requests/s", 0.9), threads()], WITH_PEER),
    Row("httpd-1-unpinned", "httpd, one connection, sharing the cores with wrk",
        httpd(1, pinned=False), [rate("requests/s", 0.9), threads()], WITH_PEER),
]

MEMORY = [
    Row("crowd-10000", "crowd 10000 0, which kernel threads can hold too", crowd(10_000, 0),
        [Figure("KB per thread"), threads(), Figure("s")], WITH_PEER),
    Row("crowd-100000", "crowd 100000 0", crowd(100_000, 0),
        [Figure("KB per thread", at_most=16), threads(8), Figure("s")], WITH_PEER),
    Row("crowd-million", "crowd 1000000 64", crowd(1_000_000, 64),
        [Figure("KB per thread", at_most=10), threads(), Figure("s", at_most=30)], WITH_PEER),
    Row("crowd-million-lean", "crowd 1000000 64, with glibc's lean tunables",
        crowd(1_000_000, 64, GLIBC_TUNABLES=LEAN_TUNABLES),
        [Figure("KB per thread", at_most=6), threads(), Figure("s", at_most=30)], WITH_PEER),
]

FILES = [
    Row("logstorm-slow-50000", "logstorm DIR 50000 1 on slowfs, with 4,096 descriptors",
        logstorm(slow_disk, 50_000, 1, open_files=4096),
        [rate("files/s"), threads(999), Figure("p99 delay, ms", at_most=50)], WITH_PEER),
    Row("logstorm-slow-15000", "logstorm DIR 15000 1 on slowfs", logstorm(slow_disk, 15_000, 1),
        [rate("files/s", 1.25), threads(999), Figure("p99 delay, ms")], WITH_PEER),
    Row("logstorm-disk", "logstorm DIR 5000 2 on the ordinary disk",
        logstorm(ordinary_disk, 5000, 2),
        [rate("files/s", 0.9), threads(999), Figure("p99 delay, ms", times_native=0.9)],
        WITH_PEER),
    Row("slow-faults", "64 threads touch cold pages of a file, at 5 ms each", slow_faults,
        [rate("faults/s", 0.8)]),
]

COROUTINES = [
    Row("swap", "swap 4000000", workload("swap", 4_000_000),
        [Figure("ns per switch", times_native=5)]),
    Row("coroutine-naps", "100 coroutines that each sleep twice for 10 ms, in yield mode",
        workload("conaps", 100, 2, BARROW_COROUTINES="yield"), [Figure("ms", times_native=10)]),
    # On kernel threads the silent client stalls this server for good.
    Row("coroutine-echo", "a coroutine echo server with 1,000 idle clients, in yield mode",
        idle_echo_server, [Figure("% of a core", at_most=5)], (Runtime.BARROW,)),
]

OVERHEADS = [
    Row("getppid", "a cheap call, passed through", workload("calls", "getppid", 2_000_000),
        [Figure("ns per call", times_native=0.9)]),
    Row("pread", "a cached pread", workload("calls", "pread", 2_000_000),
        [Figure("ns per call", times_native=0.9)]),
    Row("recv", "a socket call that does not block", workload("calls", "recv", 2_000_000),
        [Figure("ns per call", times_native=0.9)]),
    Row("pipe", "4 KiB writes through a pipe to another process",
        workload("calls", "pipe", 300_000), [Figure("ns per call", times_native=0.9)]),
    *(Row(f"signals-{kind}", f"signals {kind} 100000", workload("signals", kind, 100_000),
          [Figure("ns per signal", times_native=0.9)])
      for kind in ("raise", "kill", "fault", "restart", "suspend", "busy", "outside", "queue")),
    Row("idle", "1,000 sleeping threads", workload("sleepers", 1000, 2000),
        [Figure("% of a core", at_most=1)]),
    Row("start-up", "starting a program that has no threads", start_up,
        [Figure("us", times_native=0.8)]),
]

SCALING = [
    Row(f"scale-{kind}", description, scaling(kind),
        [Figure("CPU ns each, 10,000"), Figure(f"CPU ns each, {many}"),
         Figure("growth of the cost each")])
    for kind, many, description in [
        ("threads", "100,000", "threads created, held and joined"),
        ("timers", "100,000", "threads asleep until scattered moments"),
        ("descriptors", "the most", "readers of a descriptor each: 100,000, or as ulimit allows"),
        ("futex", "100,000", "waiters on one futex"),
    ]
] + [
    Row(f"procs-{procs}-{name}", f"{name} {' '.join(map(str, arguments))}, with {procs} Ps",
        workload(name, *arguments, GOMAXPROCS=str(procs)), [Figure(unit)], WITH_PEER)
    for procs in (64, 256)
    for name, arguments, unit in [("ring", [1000, 400_000, 100], "ns per hop"),
                                  ("spawn", [50_000, 100], "ns per thread")]
]

# These are counts, and no measurement of speed.
CONTENTION = [
    Row(f"contention-{kind}-{procs}", f"apart {kind} 128 10000, counted, with {procs} Ps",
        contention(kind, procs),
        [Figure("global locks each", at_most=0.1), Figure("shared writes each"),
         Figure("moved writes each")], (Runtime.BARROW,))
    for kind in ("switch", "sleep", "socket", "thread") for procs in (2, 8, 64)
]

ROWS = (REAL_SERVERS + SWITCHING + SERVERS + MEMORY + FILES + COROUTINES + OVERHEADS + SCALING
        + CONTENTION)
