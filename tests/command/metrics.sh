#!/bin/bash
# stat reads processes on barrow, off it, and fallen back, and Prometheus accepts what it prints.
# shellcheck source=tests/command/lib.sh
. "$(dirname "$0")/lib.sh"

# metric REGEX: the value of the last output's sample that matches.
metric() { grep -E "^barrow_$1" out | awk '{ print $NF }'; }

start_scene native crowd 200
barrow stat --json "$PID"
holds 'j["state"] == "native" and j["reason"] == "" and j["threads"] == j["program_threads"] == 204'
holds 'j["doing"]["futex"] == 200 and j["doing"]["read"] == 3 and j["switches"] >= 200'
barrow stat "$PID" 0.01 2
shows ' 204 0 - 204 0 - - 0 0 - - - 0 $'

start_ready "$PROGRAMS/refuse_dispatch" "$BARROW" run "$SCENES/scene" crowd 20
barrow stat --prometheus
shows "barrow_info\{pid=\"$PID\",name=\"scene\",state=\"native\",reason=\"[^\"]*ispatch[^\"]*\",version=\"$("$BARROW" --version | cut -d' ' -f2)\",unit=\"[^\"]*\",cgroup=\"/"
expect "its threads" 24 "$(metric "program_threads\{pid=\"$PID\"")"

start_ready "$BARROW" run --only sceen "$SCENES/scene" crowd 20
barrow ps
shows " $PID native [^:]* scene: BARROW_ONLY does not name it"

start_scene active convoy 20
barrow stat --prometheus "$PID"
expect "threads behind the lock" 20 "$(metric 'waiting_threads.*"lock"')"
expect_match "the oldest wait" '^[0-9]{1,2}\.[0-9]*[1-9]' "$(metric 'oldest_wait_seconds.*"lock"')"

# Twenty busy Gs on two Ps each wait for some milliseconds. Sleepers that have a P to spare do not.
# slow_share: the percentage of delays over a millisecond, once there are enough to tell.
slow_share() {
    barrow stat --prometheus "$PID"
    local all quick
    all=$(metric scheduling_delay_seconds_count) quick=$(metric 'scheduling_delay.*le="0.001024"')
    ((all >= 100)) && share=$((100 - 100 * quick / all))
}
start_scene active hog 20
eventually "delays of busy Gs" slow_share
expect_between "busy Gs' long delays" 50 100 "$share"
start_scene active fragile 1
eventually "delays of a sleeper" slow_share
expect_between "a sleeper's long delays" 0 49 "$share"

need promtool
start_scene active odd_names
barrow stat --prometheus --verdict "$PID"
mv out scrape
run_natively promtool check metrics <scrape
