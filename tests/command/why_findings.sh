#!/bin/bash
# why names deadlocks, convoys, hogs, leaks and the rest, on barrow and off it.
# shellcheck source=tests/command/lib.sh
. "$(dirname "$0")/lib.sh"

why() {
    start_scene "$@"
    barrow why "$PID"
    fits_one_screen
}

for mode in native active; do
    why $mode deadlock
    shows 'Deadlock: 2 ' 'mutex accounts' 'mutex ledger' take_both
    why $mode join_deadlock
    shows 'Deadlock: 2 ' 'rwlock table' 'the exit of'
    why $mode convoy 20
    shows 'Lock convoy: 20 [a-zA-Z]+ behind mutex ledger' 'held by .* in read on pipe' read_under_lock
    why $mode abandoned
    shows 'Abandoned lock'
    why $mode hog 3
    shows 'CPU hog: 3 ' burn_cpu
    why $mode loaded 64
    [[ $(<out) != *"CPU hog"* ]] || fail "threads that keep waiting were called hogs"
    why $mode crowd 300
    shows 'Possible leak: 300 ' await_work
    if [[ $mode == native ]]; then shows 'On barrow it would need about'; else shows hire_crowd; fi
    [[ $(<out) != *"1 thread in"* ]] || fail "one idle thread among hundreds was shown"
    why $mode coroutines 3
    shows BARROW_COROUTINES=yield serve_client
    why $mode file_lock 9
    barrow why --json "$PID"
    holds 'j["causes"][0]["threads"] == 9 and j["causes"][0]["call"] == "flock"'
    holds '"/lock" in j["causes"][0]["target"] and "another party" in j["causes"][0]["advice"]'
    holds 'j["findings"] == []'
    why $mode fifo 9
    shows '9 threads in open' 'another party'
done

why active hog 5
shows 'Waiting for a P: [1-5] G'
BARROW_MAXTHREADS=20 why active file_lock 50
shows 'threads in flock and [0-9]+ Gs queued behind' 'BARROW_MAXTHREADS allows 20'
why active foreign 300
shows '256 threads in read' '44 Gs queued for foreign call[^<]* at call_foreign' 'Each foreign call'
[[ $(<out) != *leak* ]] || fail "Gs in foreign calls were called a leak"
why active locked 5
shows 'Locked to a kernel thread: 5 Gs' 'priority'
BARROW_COROUTINES=yield why active coroutines 20
shows 'Waiting in read, while others run: 20 coroutines' serve_client
