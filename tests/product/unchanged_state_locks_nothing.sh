#!/bin/bash
# A thread whose kernel state is that of every other costs no kernel thread, whatever it has called.
# shellcheck source=tests/product/lib.sh
. "$(dirname "$0")/lib.sh"

run_natively "$PROGRAMS/change_nothing"
run_active GOMAXPROCS=2 "$PROGRAMS/change_nothing"
expect_between peak_threads 1 20 "$(summary_field peak_threads)"
