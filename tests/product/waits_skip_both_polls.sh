#!/bin/bash
# A wait of the form recv, EAGAIN, poll, recv makes no real poll, before it parks or after.
# shellcheck source=tests/product/lib.sh
. "$(dirname "$0")/lib.sh"
need strace
strace -o /dev/null true 2>err || skip "strace cannot trace here: $(<err)"

run_natively strace -f -o trace -e trace=poll,recvfrom -E LD_PRELOAD="$LIBRARY" \
    -E BARROW_DEBUG=summary -E GOMAXPROCS=1 "$PROGRAMS/polled_echo" 500
expect state active "$(summary_field state)"
expect_between waits 500 1000 "$(grep -c EAGAIN trace)"
# An M that was asleep in the netpoller before the wait began cannot vouch for its event.
expect_between polls 0 250 "$(grep -c ' poll(' trace || true)"
