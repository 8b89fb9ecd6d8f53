#!/bin/bash
# A parent sees the same wait status as natively when the program is ended, stopped or crashes.
# shellcheck source=tests/product/lib.sh
. "$(dirname "$0")/lib.sh"

# same_status EVENT WANTED
same_status() {
    local procs
    run_natively "$PROGRAMS/watch_on_terminal" "$1" "$PROGRAMS/await_event" "$1"
    local native
    native=$(<out)
    expect_match "$1, natively" "^kernel threads 21; $2" "$native"

    for procs in 1 2; do
        run_preloaded GOMAXPROCS=$procs \
            "$PROGRAMS/watch_on_terminal" "$1" "$PROGRAMS/await_event" "$1"
        expect_match "$1 ran on barrow" '^kernel threads [1-9];' "$(<out)"
        expect "$1 with $procs Ps" "${native#*; }" "$(sed 's/^[^;]*; //' out)"
    done
}

same_status sigterm "killed by TERM"
same_status ctrl-c "killed by INT"
same_status ctrl-z "stopped by TSTP; continued; exited with 0"
same_status segfault "killed by SEGV"
same_status abort "killed by ABRT"
