#!/bin/bash
# Resuming a coroutine that is not ready makes no system call.
# shellcheck source=tests/product/lib.sh
. "$(dirname "$0")/lib.sh"

# Unpatched, every call is a trap. Here a million resumes take a thousand rounds.
run_preloaded BARROW_DEBUG=summary,nopatch BARROW_COROUTINES=yield "$PROGRAMS/yield_crowd" 1000 1000
expect state active "$(summary_field state)"
expect_between "system calls" 1 100000 "$(summary_field traps)"
