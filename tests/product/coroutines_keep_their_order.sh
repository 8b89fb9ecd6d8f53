#!/bin/bash
# In the default mode coroutines run in Linux's order, though they sleep.
# shellcheck source=tests/product/lib.sh
. "$(dirname "$0")/lib.sh"

run_natively "$PROGRAMS/generator"
wanted=$(<out)
for mode in "" block; do
    run_active BARROW_COROUTINES=$mode "$PROGRAMS/generator"
    expect "output with BARROW_COROUTINES=$mode" "$wanted" "$(<out)"
done
