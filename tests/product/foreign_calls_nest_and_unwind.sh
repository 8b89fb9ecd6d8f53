#!/bin/bash
# A foreign call may call back, nest, fork, and be left by a jump, an exception or cancellation.
# shellcheck source=tests/product/lib.sh
. "$(dirname "$0")/lib.sh"

settings=(BARROW_FOREIGN='long call_back(long (*)(long), long); long crunch(long, double)'
    BARROW_IOTHREADS=2)
for procs in 1 2; do
    for scene in nest longjmp cancel coroutines fork stray_exit; do
        run_active GOMAXPROCS=$procs "${settings[@]}" "$PROGRAMS/foreign_calls" $scene
    done
    run_active GOMAXPROCS=$procs BARROW_COROUTINES=yield "${settings[@]}" "$PROGRAMS/foreign_calls" yield
    run_active GOMAXPROCS=$procs "${settings[@]}" "$PROGRAMS/foreign_exception"
    expect "what was caught" $'caught 42, blocked 1\ncaught 42, blocked 0' "$(<out)"
done
