#!/bin/bash
# BARROW_LOG takes barrow's lines off stderr, and is appended to.
# shellcheck source=tests/product/lib.sh
. "$(dirname "$0")/lib.sh"

for runs in 1 2; do
    run_preloaded BARROW_LOG="$T/log" BARROW_DEBUG=summary "$PROGRAMS/gather" 1
    expect_silence "a summary that is logged"
    expect "summaries in the log" $runs "$(grep -c '^barrow: state=active ' log)"
done

run_preloaded BARROW_LOG=complaints GOMAXPROCS=lots "$PROGRAMS/gather" 1
expect_silence "a complaint that is logged"
expect_match "the logged complaint" '^barrow: .*GOMAXPROCS' "$(<complaints)"

# Servers change their folder; a relative path still means the one that they started in.
mkdir elsewhere
run_preloaded BARROW_LOG=relative BARROW_DEBUG=summary "$PROGRAMS/leave" chdir elsewhere
expect "the state in a log with a relative path" active "$(summary_field state relative)"

run_active BARROW_LOG="$T/missing/log" "$PROGRAMS/gather" 1
expect "lines about a log that cannot be opened" 1 "$(grep -c '^barrow: .*BARROW_LOG' err)"

# logrotate renames the file, and tells nobody.
start_preloaded BARROW_LOG="$T/rotated" BARROW_DEBUG=schedtrace=20 "$PROGRAMS/gather" 1 never
eventually "a line in the log" test -s rotated
mv rotated rotated.1
eventually "a line in the new log" test -s rotated
size=$(stat -c %s rotated.1)
rm rotated
eventually "a line in the third log" test -s rotated
expect "the size of the first log" "$size" "$(stat -c %s rotated.1)"
