#!/bin/bash
# 100,000 threads, more than the kernel would give, fit on a handful of kernel threads.
# shellcheck source=tests/product/lib.sh
. "$(dirname "$0")/lib.sh"

# Without guard regions (Linux 6.13) each stack takes two mappings, and those run out.
count=100000
IFS=. read -r major minor _ < <(uname -r)
((major * 100 + ${minor%%[!0-9]*} >= 613)) || count=20000

run_active GOMAXPROCS=2 "$WORKLOADS/crowd" $count 0
read -r _ kernel_threads _ <out
expect_between "kernel threads while all wait" 1 8 "$kernel_threads"
expect_between peak_threads 1 8 "$(summary_field peak_threads)"
expect peak_gs $((count + 1)) "$(summary_field peak_gs)"
