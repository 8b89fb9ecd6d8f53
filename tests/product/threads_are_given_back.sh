#!/bin/bash
# Kernel threads and pooled stacks go back to the system after a burst.
# shellcheck source=tests/product/lib.sh
. "$(dirname "$0")/lib.sh"

run_active GOMAXPROCS=2 "$PROGRAMS/give_back"
expect_between peak_threads 300 340 "$(summary_field peak_threads)"
