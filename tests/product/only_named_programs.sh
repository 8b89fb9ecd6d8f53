#!/bin/bash
# BARROW_ONLY names the programs that run on barrow; others stay native, silently.
# shellcheck source=tests/product/lib.sh
. "$(dirname "$0")/lib.sh"

export GOMAXPROCS=2
for names in gather other,gather "gather, other" $'gather\r'; do
    run_preloaded "BARROW_ONLY=$names" "$PROGRAMS/gather" 50
    expect_silence "BARROW_ONLY=$names"
    expect_between "kernel threads with BARROW_ONLY=$names" 1 16 "$(<out)"
done

for names in other gath gatherer one,two; do
    run_preloaded "BARROW_ONLY=$names" "$PROGRAMS/gather" 50
    expect_silence "BARROW_ONLY=$names"
    expect "kernel threads with BARROW_ONLY=$names" 51 "$(<out)"
done

# The point of the setting: a start-up script passes LD_PRELOAD on to the server.
run_active BARROW_ONLY=gather sh -c "'$WORKLOADS/spawn' 1 1 && '$PROGRAMS/gather' 50"
expect "active processes" 1 "$(grep -c state=active err)"
expect "threads of the active process" 51 "$(summary_field gs)"
