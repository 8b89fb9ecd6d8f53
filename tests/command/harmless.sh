#!/bin/bash
# The target neither stops nor sees EINTR, even when the command is killed in mid-look.
# shellcheck source=tests/command/lib.sh
. "$(dirname "$0")/lib.sh"

for mode in native active; do
    start_scene $mode fragile 6
    for delay in 0.00{1..9} 0.0{1..5} 5 5 5 5; do
        timeout --foreground -s KILL "$delay" "$BARROW" dump "$PID" >/dev/null || true
    done
    expect "complaints" ready "$(<scene.out)"
    kill -0 "$PID" || fail "the target died"
    expect "stopped or traced threads" "" \
        "$(grep -hE '^(State:.[Tt]|TracerPid:.[1-9])' "/proc/$PID"/task/*/status 2>/dev/null || true)"
done
