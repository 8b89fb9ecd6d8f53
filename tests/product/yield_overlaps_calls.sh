#!/bin/bash
# In yield mode each blocking call lets other coroutines run, and gives Linux's result.
# shellcheck source=tests/product/lib.sh
. "$(dirname "$0")/lib.sh"

scenes=$("$PROGRAMS/yield_calls")
for scene in $scenes; do
    run_active BARROW_COROUTINES=yield "$PROGRAMS/yield_calls" "$scene"
done
