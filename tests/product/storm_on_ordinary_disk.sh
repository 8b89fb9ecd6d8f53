#!/bin/bash
# A burst of writers stays within its threads and descriptors on whatever disk is at hand.
# shellcheck source=tests/product/lib.sh
. "$(dirname "$0")/lib.sh"

ulimit -Sn 1024
mkdir logs
run_active GOMAXPROCS=2 "$WORKLOADS/logstorm" logs 2000 2
expect "files saved" 4000 "$(find logs -name '*.log' -size 1024c | wc -l)"
expect_between peak_threads 1 999 "$(summary_field peak_threads)"
