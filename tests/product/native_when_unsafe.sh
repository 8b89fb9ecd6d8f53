#!/bin/bash
# Where barrow cannot run safely, the program runs on kernel threads, with one line saying why.
# shellcheck source=tests/product/lib.sh
. "$(dirname "$0")/lib.sh"

# stays_native WHY-REGEX KERNEL-THREADS COMMAND...
stays_native() {
    run_preloaded "${@:3}"
    expect_one_line "$3" "^barrow: running on kernel threads: .*$1"
    expect "kernel threads of $3" "$2" "$(<out)"

    run_preloaded BARROW_DEBUG=summary "${@:3}"
    expect "state of $3" native "$(summary_field state)"
}

stays_native seccomp 51 "$PROGRAMS/refuse_dispatch" "$PROGRAMS/gather" 50
stays_native thread 52 "$PROGRAMS/clone_first" 50

# A program with no threads has lost nothing, and is told nothing.
run_preloaded "$PROGRAMS/refuse_dispatch" true
expect_silence "a dormant program under the filter"
