#!/bin/bash
# In yield mode waits overlap under schedulers of many shapes, and an idle one sleeps.
# shellcheck source=tests/product/lib.sh
. "$(dirname "$0")/lib.sh"

scenes=$("$PROGRAMS/yield_schedulers")
for scene in $scenes; do
    run_active BARROW_COROUTINES=yield "$PROGRAMS/yield_schedulers" "$scene"
done
