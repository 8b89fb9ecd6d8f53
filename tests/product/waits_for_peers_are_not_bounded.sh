#!/bin/bash
# Waits for another party do not count against BARROW_IOTHREADS, which would deadlock them.
# shellcheck source=tests/product/lib.sh
. "$(dirname "$0")/lib.sh"

for wait in flock fifo; do
    for procs in 1 2; do
        run_active GOMAXPROCS=$procs BARROW_IOTHREADS=4 "$PROGRAMS/wait_for_peers" $wait 500
        expect_between "peak_threads for $wait" 1 540 "$(summary_field peak_threads)"
    done
done

# The holder of a lock needs a thread to release it, even when the waiters have all there are.
run_active GOMAXPROCS=2 BARROW_MAXTHREADS=32 "$PROGRAMS/wait_for_peers" flock 500
expect_between "peak_threads at the limit" 1 32 "$(summary_field peak_threads)"
