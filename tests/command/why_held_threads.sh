#!/bin/bash
# why names what holds a kernel thread even on barrow: another party, foreign calls, locked Gs.
# shellcheck source=tests/command/lib.sh
. "$(dirname "$0")/lib.sh"

for mode in native active; do
    why $mode file_lock 9
    barrow why --json "$PID"
    holds 'j["causes"][0]["threads"] == 9 and j["causes"][0]["call"] == "flock"'
    holds '"/lock" in j["causes"][0]["target"] and "another party" in j["causes"][0]["advice"]'
    holds 'j["findings"] == [] and j["verdict"]["kind"] == "file_lock"'
    why $mode fifo 9
    shows '9 threads in open' 'to open the FIFO .*whose other end nobody has opened'
done

BARROW_MAXTHREADS=20 why active file_lock 50
shows '50 threads in flock, [0-9]+ of them queued' 'BARROW_MAXTHREADS allows 20'
why active foreign 300
shows '[0-9]+ threads in read' 'call_foreign'
barrow why --json "$PID"
holds 'sum(c["threads"] + c["queued"] for c in j["causes"] if "Each foreign call" in c["advice"]) == 300'
[[ $(<out) != *Leak* ]] || fail "Gs in foreign calls were called a leak"
why active locked 5
shows 'Locked to a kernel thread: 5 Gs' 'priority'
