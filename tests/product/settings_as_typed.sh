#!/bin/bash
# Settings are understood as people type them: any letter case, spaces, units, a trailing CR.
# shellcheck source=tests/product/lib.sh
. "$(dirname "$0")/lib.sh"

for value in 64k 64K 64KiB 64kB "64 kb" " 64k " $'64k\r' 65536; do
    run_preloaded "BARROW_STACK=$value" "$PROGRAMS/stack_size"
    expect_silence "BARROW_STACK=$value"
    expect "stack size for $value" 65536 "$(<out)"
done
for value in 1m 1M "1 MiB" 1024k; do
    run_preloaded "BARROW_STACK=$value" "$PROGRAMS/stack_size"
    expect_silence "BARROW_STACK=$value"
    expect "stack size for $value" 1048576 "$(<out)"
done

# expect_procs WANTED SETTING...
expect_procs() {
    run_preloaded BARROW_DEBUG=schedtrace=10 BARROW_LOG=log "${@:2}" "$PROGRAMS/gather" 1 log
    expect "lines other than SCHED with ${*:2}" "" "$(sed '/^SCHED /d' log err)"
    expect_match "Ps with ${*:2}" " gomaxprocs=$1 " "$(head -n 1 log)"
    rm log
}
for value in 3 " 3" "3 " $'3\r' $'\t3'; do expect_procs 3 "GOMAXPROCS=$value"; done
expect_procs 1 GOMAXPROCS=1
expect_procs 256 GOMAXPROCS=256
expect_procs 5 GOMAXPROCS=3 BARROW_MAXPROCS=5

for value in summary SUMMARY " Summary " $'summary\r' "nopatch, summary" "summary,seed=7,"; do
    run_preloaded "BARROW_DEBUG=$value" "$PROGRAMS/gather" 1
    expect_one_line "BARROW_DEBUG=$value" '^barrow: state=active '
done

# accepted VARIABLE VALUE...
accepted() {
    local value
    for value in "${@:2}"; do
        run_preloaded GOMAXPROCS=2 "$1=$value" "$PROGRAMS/gather" 100
        expect_silence "$1=$value"
        expect_between "kernel threads with $1=$value" 1 99 "$(<out)"
    done
}
accepted BARROW_COROUTINES block yield YIELD " Block " $'yield\r'
accepted BARROW_MAXTHREADS 500 " 500 " $'500\r'
accepted BARROW_IOTHREADS 500 " 500 " $'500\r'
# Most of GODEBUG is meant for Go.
accepted GODEBUG gctrace=1,madvdontneed=1
# An empty value is an unset one.
for name in MAXPROCS MAXTHREADS IOTHREADS STACK ONLY FOREIGN COROUTINES DEBUG LOG; do
    accepted "BARROW_$name" ""
done
