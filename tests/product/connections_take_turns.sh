#!/bin/bash
# With more runnable Gs than a run queue first holds, and peers that are always ready, connections
# wait for less than three fair turns. The kernel may hold up the few that it finds running.
# shellcheck source=tests/product/lib.sh
. "$(dirname "$0")/lib.sh"
(($(ulimit -Hn) > 2100)) || skip "needs 2,100 descriptors"

run_active GOMAXPROCS=1 "$PROGRAMS/take_turns"
expect_between "starved connections" 0 50 "$(<out)"
