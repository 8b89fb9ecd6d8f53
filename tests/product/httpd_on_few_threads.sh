#!/bin/bash
# A thread-per-connection server holds 10,000 busy connections on at most 16 kernel threads.
# shellcheck source=tests/product/lib.sh
. "$(dirname "$0")/lib.sh"

need wrk
ulimit -Sn "$(ulimit -Hn)"
connections=10000
(($(ulimit -Sn) > connections + 100)) || skip "needs more than $connections descriptors"

start_preloaded GOMAXPROCS=2 "$WORKLOADS/httpd"
eventually "the server's port" test -s out
# The long timeout keeps a loaded machine's slow answers from counting as errors.
wrk -t 1 -c $connections -d 5 --timeout 60 "http://127.0.0.1:$(<out)/" >report
expect_match "wrk's report" '[1-9][0-9]* requests in' "$(<report)"
expect "errors in wrk's report" "" "$(sed -n '/Socket errors\|Non-2xx/p' report)"
expect_between "kernel threads in /proc" 1 16 "$(kernel_threads_of "$SERVER")"

end_job TERM "$SERVER" || fail "the server ended with status $?"
expect state active "$(summary_field state)"
expect_between peak_threads 1 16 "$(summary_field peak_threads)"
expect_between peak_gs 1000 $((connections + 10)) "$(summary_field peak_gs)"
