#!/bin/bash
# At BARROW_MAXTHREADS callers wait, and one line names the call and where it was made.
# shellcheck source=tests/product/lib.sh
. "$(dirname "$0")/lib.sh"

mount_slowfs 20
run_active GOMAXPROCS=2 BARROW_MAXTHREADS=32 "$WORKLOADS/logstorm" "$SLOW" 1000 1
read -r _ kernel_threads _ <out
expect_between "kernel threads that the program saw" 1 32 "$kernel_threads"
expect_between peak_threads 16 32 "$(summary_field peak_threads)"
expect "files saved" 1000 "$(find "$SLOW_BACKING" -name '*.log' -size 1024c | wc -l)"

sed -i '/^barrow: state=/d' err
expect_one_line "the limit" '^barrow: .*BARROW_MAXTHREADS'
expect_match "the call" '(open|openat|write|fsync|close|rename)' "$(<err)"
expect_match "the place" '(logstorm|write_logs|libc\.so)' "$(<err)"
