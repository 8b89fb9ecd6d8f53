#!/bin/bash
# With one P, open, read and write on a stalled disk leave the thread that revives it running.
# shellcheck source=tests/product/lib.sh
. "$(dirname "$0")/lib.sh"

mount_slowfs 0
for call in open read write; do
    echo "some text" >"$SLOW_BACKING/$call"
    run_active GOMAXPROCS=1 "$PROGRAMS/stall_disk" "$call" "$SLOW/$call" "$SLOWFS"
    expect_between "hand-offs for $call" 1 1000000 "$(summary_field handoffs)"
done
