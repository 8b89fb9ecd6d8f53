#!/bin/bash
# When memory runs out pthread_create fails with EAGAIN, and works again once threads have ended.
# shellcheck source=tests/product/lib.sh
. "$(dirname "$0")/lib.sh"

for stacks in glibc own; do
    run_active GOMAXPROCS=2 "$PROGRAMS/run_out_of_memory" $stacks
    expect_between "peak_threads with $stacks stacks" 1 16 "$(summary_field peak_threads)"
done
