#!/bin/bash
# Yield mode works in many threads, between them, and on both sides of a fork.
# shellcheck source=tests/product/lib.sh
. "$(dirname "$0")/lib.sh"

scenes=$("$PROGRAMS/yield_threads")
for scene in $scenes; do
    for procs in 1 4; do
        run_active GOMAXPROCS=$procs BARROW_COROUTINES=yield "$PROGRAMS/yield_threads" "$scene"
    done
done
