#!/bin/bash
# Threads in system() and waitid are parked, so more of them can wait than there are kernel threads.
# shellcheck source=tests/product/lib.sh
. "$(dirname "$0")/lib.sh"

run_active GOMAXPROCS=2 BARROW_MAXTHREADS=24 "$PROGRAMS/wait_for_children" 60
expect "kernel threads in a wait" 0 "$(<out)"
expect_between peak_threads 1 24 "$(summary_field peak_threads)"
