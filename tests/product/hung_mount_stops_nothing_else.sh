#!/bin/bash
# 3,000 threads stuck on one mount hold few kernel threads, and stop no other disk, socket or timer.
# shellcheck source=tests/product/lib.sh
. "$(dirname "$0")/lib.sh"

mount_slowfs 0
ulimit -Sn 1024
run_active GOMAXPROCS=2 "$PROGRAMS/hung_mount" "$SLOW" "$SLOWFS" 3000
expect_between "kernel threads while hung" 1 999 "$(<out)"
expect_between peak_threads 1 999 "$(summary_field peak_threads)"
expect "files saved afterwards" 3000 "$(find "$SLOW_BACKING" -type f | wc -l)"

# The same when the way to it is a link on the healthy disk.
rm healthy* "$SLOW_BACKING"/*
mkdir var && ln -s "$SLOW" var/target && ln -s target var/log
run_active GOMAXPROCS=2 "$PROGRAMS/hung_mount" "$PWD/var/log" "$SLOWFS" 3000
expect_between peak_threads 1 999 "$(summary_field peak_threads)"
