#!/bin/bash
# With one P, each way to block would hang if the blocked thread kept that P.
# shellcheck source=tests/product/lib.sh
. "$(dirname "$0")/lib.sh"

# These park, so a hundred blocked threads cost no kernel thread.
for way in mutex condition accept socket-read socket-write sleep; do
    run_active GOMAXPROCS=1 "$PROGRAMS/block" "$way" 100
    expect_between "kernel threads for $way" 1 16 "$(summary_field peak_threads)"
done

# These wait in the kernel, and hand off the P.
for way in fifo-open leased-open; do
    run_active GOMAXPROCS=1 "$PROGRAMS/block" "$way" 4
    expect_between "hand-offs for $way" 1 1000000 "$(summary_field handoffs)"
done
