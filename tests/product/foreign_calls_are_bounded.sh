#!/bin/bash
# A crowd in a slow foreign function gets right results on few threads, while others keep running.
# shellcheck source=tests/product/lib.sh
. "$(dirname "$0")/lib.sh"

slow='long call_back(long (*)(long), long); long crunch(long, double)'

run_active GOMAXPROCS=2 BARROW_FOREIGN="$slow" "$PROGRAMS/foreign_calls" crowd 2000
expect foreign_calls 4001 "$(summary_field foreign_calls)"
expect_between "calls at once" 16 999 "$(head -n 1 out)"
expect_between peak_threads 16 999 "$(summary_field peak_threads)"

for procs in 1 2; do
    run_active GOMAXPROCS=$procs BARROW_FOREIGN="$slow" "$PROGRAMS/foreign_calls" spin 600
done

# Each P may let in one call too many, and a stalled queue twice the bound.
run_active GOMAXPROCS=1 BARROW_IOTHREADS=8 BARROW_FOREIGN="$slow" "$PROGRAMS/foreign_calls" crowd 160
expect_between "calls at once with BARROW_IOTHREADS=8" 8 17 "$(head -n 1 out)"

run_active GOMAXPROCS=2 BARROW_MAXTHREADS=32 BARROW_FOREIGN="$slow" "$PROGRAMS/foreign_calls" crowd 400
expect_between "peak_threads with BARROW_MAXTHREADS=32" 16 32 "$(summary_field peak_threads)"
