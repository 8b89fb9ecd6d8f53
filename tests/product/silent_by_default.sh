#!/bin/bash
# With no setting wrong and no debugging asked for, barrow runs the program and prints nothing.
# shellcheck source=tests/product/lib.sh
. "$(dirname "$0")/lib.sh"

run_preloaded GOMAXPROCS=2 "$PROGRAMS/gather" 100
expect_silence "a threaded program"
expect_between "kernel threads, the only output" 1 16 "$(<out)"

run_preloaded sh -c 'echo one | cat; echo two'
expect_silence "a shell"
expect "a shell's output" $'one\ntwo' "$(<out)"
