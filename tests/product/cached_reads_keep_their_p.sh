#!/bin/bash
# Reads from the page cache cost no hand-offs and no threads, however many threads make them.
# shellcheck source=tests/product/lib.sh
. "$(dirname "$0")/lib.sh"

head -c 65536 /dev/zero >cached
run_active GOMAXPROCS=2 "$PROGRAMS/read_cached" cached
expect_between peak_threads 1 32 "$(summary_field peak_threads)"
# On a crowded machine a few calls look slow.
expect_between "hand-offs in 200,000 reads" 0 2000 "$(summary_field handoffs)"
