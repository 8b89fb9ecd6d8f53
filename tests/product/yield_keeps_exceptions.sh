#!/bin/bash
# In yield mode a coroutine that waits inside a catch keeps its own exception.
# shellcheck source=tests/product/lib.sh
. "$(dirname "$0")/lib.sh"

run_active BARROW_COROUTINES=yield "$PROGRAMS/yield_exceptions"
