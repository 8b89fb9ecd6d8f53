#!/bin/bash
# schedtrace prints Go's SCHED line, asked for in BARROW_DEBUG or in GODEBUG.
# shellcheck source=tests/product/lib.sh
. "$(dirname "$0")/lib.sh"

shape='^SCHED [0-9]+ms: gomaxprocs=3 idleprocs=[0-3] threads=[0-9]+ spinningthreads=[0-9]+'
shape+='( needspinning=[0-9]+)? idlethreads=[0-9]+ runqueue=[0-9]+ \[ ?[0-9]+ [0-9]+ [0-9]+ ?\]'

for variable in BARROW_DEBUG GODEBUG; do
    # The program stays until three lines have appeared.
    run_preloaded GOMAXPROCS=3 "$variable=schedtrace=20" "$PROGRAMS/gather" 10 err 3
    while read -r line; do expect_match "a line asked for in $variable" "$shape" "$line"; done <err
    sed -E 's/^SCHED ([0-9]+)ms.*/\1/' err | sort -nc || fail "the lines' times go backwards"
done

for setting in BARROW_DEBUG=schedtrace=20,scheddetail GODEBUG=schedtrace=20,scheddetail=1; do
    run_preloaded GOMAXPROCS=3 "$setting" "$PROGRAMS/gather" 10 err 40
    for part in P M G; do
        grep -Eq "^ +${part}[0-9]+: " err || fail "$setting shows no $part"
    done
done

run_preloaded GOMAXPROCS=3 BARROW_DEBUG=schedtrace=20,schedtime "$PROGRAMS/gather" 10 err 6
expect_match "Go's line beside the time" "$shape\$" "$(tail -n 2 err | head -n 1)"
expect_match "the line after it" '^barrow: time=([^ ]+) pid=[0-9]+ gs=11 ' "$(tail -n 1 err)"
expect_between "its age" 0 60 $(($(date +%s) - $(date -d "${BASH_REMATCH[1]}" +%s)))
