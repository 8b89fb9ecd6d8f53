#!/bin/bash
# With one P, threads that never block take turns with each other and with a sleeper.
# shellcheck source=tests/product/lib.sh
. "$(dirname "$0")/lib.sh"

run_active GOMAXPROCS=1 "$PROGRAMS/block" spin 4
expect_between preemptions 4 1000000 "$(summary_field preemptions)"

for procs in 1 2; do
    run_active GOMAXPROCS=$procs "$WORKLOADS/hogs" 8 200
    expect_between "preemptions with $procs Ps" 1 1000000 "$(summary_field preemptions)"
done
