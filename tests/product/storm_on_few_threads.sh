#!/bin/bash
# A burst of writers on a slow disk saves every file, on few threads and few descriptors.
# shellcheck source=tests/product/lib.sh
. "$(dirname "$0")/lib.sh"

mount_slowfs 50
ulimit -Sn 1024
run_active GOMAXPROCS=2 "$WORKLOADS/logstorm" "$SLOW" 5000 1
expect_one_line "stderr" '^barrow: state='
expect "files saved" 5000 "$(find "$SLOW_BACKING" -name '*.log' -size 1024c | wc -l)"
expect_between peak_threads 32 999 "$(summary_field peak_threads)"

# A stalled queue may admit twice the bound, and GOMAXPROCS and barrow's helpers add a few.
mount_slowfs 10
run_active GOMAXPROCS=2 BARROW_IOTHREADS=16 "$WORKLOADS/logstorm" "$SLOW" 500 2
expect_between "peak_threads with BARROW_IOTHREADS=16" 12 44 "$(summary_field peak_threads)"
