#!/bin/bash
# In yield mode a coroutine that holds a lock does not yield.
# shellcheck source=tests/product/lib.sh
. "$(dirname "$0")/lib.sh"

scenes=$("$PROGRAMS/yield_locks")
for scene in $scenes; do
    run_active BARROW_COROUTINES=yield "$PROGRAMS/yield_locks" "$scene"
done
