#!/bin/bash
# dump merges identical stacks, largest group first, in every format.
# shellcheck source=tests/command/lib.sh
. "$(dirname "$0")/lib.sh"

for mode in native active; do
    start_scene $mode crowd 500
    barrow dump --json "$PID"
    holds "j['state'] == '$mode' and [g['count'] for g in j['groups']] == [500, 3, 1]"
    holds '[g["wait"] for g in j["groups"]] == ["futex", "read", "signal"]'
    holds 'any(f.startswith("await_work (scene.c:") for f in j["groups"][0]["stack"])'
    holds '"clone" in j["groups"][0]["stack"][-1] or "libc" in j["groups"][0]["stack"][-1]'
    holds '" never" in j["groups"][0]["target"]'
    holds 'j["groups"][1]["target"].startswith("pipe:") and j["groups"][1]["seconds"] > 0.05'
    barrow dump --all --json "$PID"
    holds 'len(j["groups"]) == 504'
    barrow dump --folded "$PID"
    shows ';await_work;[^ ]* 500 '
done

barrow dump "$PID"
shows '504 Gs' '500 Gs "scene": futex' 'created by [^"]*hire_crowd'
expect "frames of libc's in a wait" 1 "$(sed -n '/^500 Gs/,/await_work/p' out | grep -c '^    [^a]')"
barrow dump --pprof threads.pb.gz "$PID"
gzip -t threads.pb.gz
refused 1 'cannot write' "$BARROW" dump --pprof no/such/folder "$PID"
if command -v go >/dev/null; then
    run_natively go tool pprof -top -cum threads.pb.gz
    shows '504 total' ' 500 [0-9.]+% await_work'
fi

for mode in native active; do
    start_scene $mode handler
    barrow dump --folded "$PID"
    shows ';take_signal;[^ ]*;<signal handler>;read_silence;'
done

start_scene native fifo 3
barrow dump "$PID"
shows '/fifo open \([^)]*\) open_fifo'

start_scene active recursion 100
barrow dump "$PID"
shows 'descend \(scene.c:[0-9]+\), 10[01] times created by'
start_scene active recursion 1000
barrow dump "$PID"
shows 'times <more frames>'
fits_one_screen

start_ready "$BARROW" run --foreign 'int sem_wait(void *)' "$SCENES/scene" crowd 5
barrow dump --folded "$PID"
shows ';await_work;<foreign call>;([a-z_]*sem_wait|libc)'

BARROW_COROUTINES=yield start_scene active coroutines 20
barrow dump --json "$PID"
holds 'j["groups"][0]["count"] == 20 and j["groups"][0]["coroutine"]'
holds '"serve_client" in str(j["groups"][0]["stack"])'
holds 'j["groups"][0]["call"] == "read" and len(j["groups"][0]["tids"]) == 1'
holds 'j["groups"][0]["stack"][0] == "read (libbarrow.so)"'
holds 'j["groups"][0]["stack"][1].startswith("read_silence")'
