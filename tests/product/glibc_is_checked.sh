#!/bin/bash
# On a glibc that breaks one of barrow's assumptions, the program stays native and is told which.
# On this one, the assumptions that only cost speed hold too.
# shellcheck source=tests/product/lib.sh
. "$(dirname "$0")/lib.sh"
both=LD_PRELOAD=$LIBRARY:$PROGRAMS/lib/libodd_libc.so

for odd in "old:not glibc 2.28" "tid:thread's id" "kinds:shared mutexes" "signals:other signals"; do
    run_natively "$both" ODD="${odd%%:*}" "$PROGRAMS/gather" 5
    expect_one_line "$odd" "^barrow: running on kernel threads: .*${odd#*:}"
    expect "kernel threads" 6 "$(<out)"
done
run_active "$both" ODD=new "$PROGRAMS/everyday"

run_active GOMAXPROCS=2 "$PROGRAMS/count_stack_faults"
expect_between "page faults for each 100 threads" 0 9 "$(<out)"
