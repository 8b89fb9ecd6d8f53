#!/bin/bash
# perf record samples a program on barrow, and names the program's own functions.
# shellcheck source=tests/product/lib.sh
. "$(dirname "$0")/lib.sh"
need perf
record=(perf record --quiet --no-buildid --no-bpf-event --event cpu-clock:u --output samples --)
"${record[@]}" true 2>err || skip "perf cannot record here: $(<err)"

run_natively "${record[@]}" env LD_PRELOAD="$LIBRARY" BARROW_DEBUG=summary GOMAXPROCS=2 \
    "$WORKLOADS/hogs" 4 50
expect state active "$(summary_field state)"
run_natively perf script --input samples --fields ip,sym
grep -qw spin out || fail "no sample fell in the function that spins"
