#!/bin/bash
# set changes a live process's limits, though it be idle, and they take effect.
# shellcheck source=tests/command/lib.sh
. "$(dirname "$0")/lib.sh"

has() { barrow stat --json "$PID" && python3 -c "import json; j = json.load(open('out')); exit(not ($1))"; }

start_scene active crowd 20
barrow set "$PID"
shows '^maxprocs=2 maxthreads=10000 maxgs=none iothreads=auto $'
barrow set "$PID" maxprocs=5 ' MaxThreads = 50' BARROW_MAXGS=10 $'iothreads=7\r'
shows 'maxprocs=5 \(was 2\) maxthreads=50 .* maxgs=10 \(was none\) iothreads=7 '
expect_one_line "a cap below the present" 'has 24 threads already'
barrow stat --json "$PID"
holds '[j[k] for k in ("maxprocs", "max_threads", "max_gs", "io_threads")] == [5, 50, 10, 7]'
holds '{b["limit"] for b in j["bounds"][1:]} == {7}'
barrow set "$PID" maxgs=none iothreads=auto maxthreads=default maxprocs=default
shows ' maxthreads=10000 .* maxgs=none .* iothreads=auto '
expect_between "Ps by default" 1 "$(nproc)" "$(grep -oP 'maxprocs=\K\d+' out)"

# Nothing changes unless all is well.
refused 2 'maxprocs=0 is not a number from 1 to 256' "$BARROW" set "$PID" maxgs=9 maxprocs=0
refused 2 '"stack" cannot be set' "$BARROW" set "$PID" stack=1m
refused 2 'not NAME=VALUE' "$BARROW" set "$PID" maxgs 9
refused 1 'not running on barrow' "$BARROW" set $$ maxgs=9
if ((EUID == 0)) && command -v setpriv >/dev/null; then
    chmod 755 .
    cp "$BARROW" barrow
    refused 1 'no permission' setpriv --reuid 65534 --regid 65534 --clear-groups ./barrow set "$PID" maxgs=9
fi
kill -STOP "$PID"
eventually "it to stop" grep -q '^State:.T' "/proc/$PID/status"
refused 1 'is stopped' "$BARROW" set "$PID" maxgs=9
kill -CONT "$PID"
has 'j["max_gs"] == 0' || fail "a refused change was made"

start_ready "$BARROW" run --maxprocs 2 --iothreads 3 "$SCENES/scene" foreign 20
eventually "calls to queue" has 'j["queued_gs"] >= 15'
barrow set "$PID" iothreads=30
eventually "the queue to empty" has 'j["queued_gs"] == 0 and j["threads"] > 20'
