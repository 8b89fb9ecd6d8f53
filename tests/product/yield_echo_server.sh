#!/bin/bash
# In yield mode a one-thread coroutine server answers 1,000 clients beside a silent one.
# shellcheck source=tests/product/lib.sh
. "$(dirname "$0")/lib.sh"

ulimit -Sn "$(ulimit -Hn)"
clients=1000
(($(ulimit -Sn) > clients + 20)) || skip "needs more than $clients descriptors"

start_preloaded BARROW_COROUTINES=yield "$WORKLOADS/coecho"
eventually "the server's port" test -s out
timeout 60 "$PROGRAMS/echo_clients" "$(<out)" $clients
end_job TERM "$SERVER" || fail "the server ended with status $?"
expect state active "$(summary_field state)"
