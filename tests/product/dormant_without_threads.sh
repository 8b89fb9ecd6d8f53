#!/bin/bash
# A program with no threads stays dormant: nothing about its process changes.
# shellcheck source=tests/product/lib.sh
. "$(dirname "$0")/lib.sh"

# A shell describes its own process.
cat >describe <<'END'
cd /proc/$$
echo task/* | wc -w
echo fd/*
while read -r line; do
    case $line in Threads:* | SigBlk:* | SigIgn:* | SigCgt:*) echo "$line" ;; esac
done <status
END
run_natively sh describe
native=$(<out)
run_preloaded BARROW_DEBUG=summary,schedtrace=1 sh describe
expect "threads, descriptors and signals" "$native" "$(<out)"
expect "kernel threads" 1 "$(head -n 1 out)"
expect_silence "a summary or trace from a dormant program"

run_preloaded cat /proc/self/maps
expect_match "the library is loaded" 'libbarrow\.so' "$(<out)"
expect "libraries that only waking up needs" "" "$(sed -n '/libZydis\|libffi/p' out)"
