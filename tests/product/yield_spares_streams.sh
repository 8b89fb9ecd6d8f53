#!/bin/bash
# In yield mode stdio and C++'s streams block, and write each line once.
# shellcheck source=tests/product/lib.sh
. "$(dirname "$0")/lib.sh"

run_active BARROW_COROUTINES=yield "$PROGRAMS/yield_streams"
