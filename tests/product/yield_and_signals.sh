#!/bin/bash
# In yield mode a signal interrupts one wait, and a handler never yields.
# shellcheck source=tests/product/lib.sh
. "$(dirname "$0")/lib.sh"

scenes=$("$PROGRAMS/yield_signals")
for scene in $scenes; do
    run_active BARROW_COROUTINES=yield "$PROGRAMS/yield_signals" "$scene"
done
