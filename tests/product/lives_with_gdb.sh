#!/bin/bash
# gdb stops a G at a breakpoint, shows its stack, and lets the program finish.
# shellcheck source=tests/product/lib.sh
. "$(dirname "$0")/lib.sh"
need gdb

run_natively gdb -batch -nx -iex 'set debuginfod enabled off' -x "$SOURCE/tools/gdb/barrow-gdb.py" \
    -ex "set exec-wrapper env LD_PRELOAD='$LIBRARY' BARROW_DEBUG=summary GOMAXPROCS=2" \
    -ex 'tbreak count_signal' -ex run -ex 'handle SIGUSR1 nostop noprint' -ex backtrace \
    -ex continue "$PROGRAMS/everyday"
expect_match "the stack" 'count_signal .*<signal handler called>.* work \(' "$(<out)"
expect_match "the end" 'exited normally' "$(<out)"
expect state active "$(summary_field state)"
