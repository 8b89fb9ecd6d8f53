#!/bin/bash
# Under strace -f the program still runs on barrow, and the trace shows its real calls.
# shellcheck source=tests/product/lib.sh
. "$(dirname "$0")/lib.sh"
need strace
strace -o /dev/null true 2>err || skip "strace cannot trace here: $(<err)"

run_natively strace -f -o trace -E LD_PRELOAD="$LIBRARY" -E BARROW_DEBUG=summary -E GOMAXPROCS=2 \
    "$PROGRAMS/everyday"
expect state active "$(summary_field state)"
expect "opens of the program's file" 24 "$(grep -c 'openat(.*/everyday"' trace)"
