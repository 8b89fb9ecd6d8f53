#!/bin/bash
# why calls an idle crowd healthy and names coroutines that block, on barrow and off it.
# shellcheck source=tests/command/lib.sh
. "$(dirname "$0")/lib.sh"

for mode in native active; do
    why $mode crowd 300
    shows '^Healthy: .* 300 threads wait in await_work for work'
    [[ $mode == active ]] || shows "run barrow doctor $PID"
    [[ $(<out) != *"1 thread in"* ]] || fail "one idle thread among hundreds was shown"
    why $mode coroutines 3
    shows BARROW_COROUTINES=yield serve_client
done

if cc -static -pthread -D_GNU_SOURCE -I"$SOURCE/include" -I"$SOURCE/tests/workloads" -o static \
    "$SOURCE/tests/command/programs/scene.c" 2>/dev/null; then
    start_ready ./static crowd 300
    barrow why "$PID"
    shows '300 threads in futex' 'barrow cannot run this program'
fi

BARROW_COROUTINES=yield why active coroutines 20
shows 'Waiting in read, while others run: 20 coroutines' serve_client
