#!/bin/bash
# Calls of every kind, on every kind of descriptor, end as they do on Linux whatever interrupts
# them. CROSSED_SEED and CROSSED_COUNT choose other scenes, or more.
# shellcheck source=tests/product/lib.sh
. "$(dirname "$0")/lib.sh"

scenes=(kernel "${CROSSED_SEED:-1}" "${CROSSED_COUNT:-720}")
"$PROGRAMS/crossed_calls" record "${scenes[@]}"
for procs in 1 2; do
    run_active GOMAXPROCS=$procs "$PROGRAMS/crossed_calls" compare "${scenes[@]}"
done
run_active BARROW_COROUTINES=yield "$PROGRAMS/crossed_calls" compare-in-coroutine "${scenes[@]}"
