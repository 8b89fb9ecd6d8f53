#!/bin/bash
# swapcontext changes the signal mask without entering the kernel, in either mode.
# shellcheck source=tests/product/lib.sh
. "$(dirname "$0")/lib.sh"

need strace
strace -o /dev/null true 2>/dev/null || skip "strace cannot trace here"

for mode in block yield; do
    run_natively strace -f -o calls -e trace=rt_sigprocmask -E LD_PRELOAD="$LIBRARY" \
        -E BARROW_DEBUG=summary -E BARROW_COROUTINES=$mode "$WORKLOADS/swap" 100000
    expect "state in $mode" active "$(summary_field state)"
    expect_between "calls for 100,000 switches in $mode" 0 1000 "$(wc -l <calls)"
done
