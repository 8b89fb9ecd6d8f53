#!/bin/bash
# valgrind is a scheduler too: the program stays on kernel threads, and barrow says why.
# shellcheck source=tests/product/lib.sh
. "$(dirname "$0")/lib.sh"
need valgrind

run_preloaded valgrind --quiet --error-exitcode=1 "$PROGRAMS/gather" 5
expect_one_line valgrind "^barrow: running on kernel threads: .*valgrind"
expect "kernel threads" 6 "$(<out)"
