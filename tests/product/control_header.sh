#!/bin/bash
# barrow.h controls barrow, and does nothing without it.
# shellcheck source=tests/product/lib.sh
. "$(dirname "$0")/lib.sh"

run_natively "$PROGRAMS/control" absent
run_preloaded BARROW_ONLY=another "$PROGRAMS/control" absent
expect_silence "left out by BARROW_ONLY"

run_active GOMAXPROCS=2 "$PROGRAMS/control" early
for procs in 1 2; do
    for scene in resize lock bracket limit stats fork; do
        run_active GOMAXPROCS=$procs "$PROGRAMS/control" $scene
    done
done
