#!/bin/bash
# In yield mode a coroutine that is freed while it waits is neither touched nor remembered.
# shellcheck source=tests/product/lib.sh
. "$(dirname "$0")/lib.sh"

scenes=$("$PROGRAMS/yield_abandoned")
for scene in $scenes; do
    run_active BARROW_COROUTINES=yield "$PROGRAMS/yield_abandoned" "$scene"
done
