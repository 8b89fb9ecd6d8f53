#!/bin/bash
# The shipped rules pass their own tests, fire on real scrapes of incidents, and spare a healthy pool.
# shellcheck source=tests/command/lib.sh
. "$(dirname "$0")/lib.sh"
need promtool

run_natively promtool test rules "$SOURCE/tests/command/alerts/rules_test.yml"
while read -r alert; do
    grep -q "alertname=\"$alert\"" "$SOURCE/tests/command/alerts/rules_test.yml" || fail "$alert has no test"
done < <(sed -n 's/^ *- alert: //p' "$SOURCE/deploy/barrow.rules.yml")

# fires ALERT...: for the scene that runs now.
fires() {
    barrow stat --prometheus --verdict "$PID"
    mv out scrape
    alerts_are scrape scrape "$@"
}

start_incident() { start_ready "$BARROW" run "$BUILD/tests/scenes/incidents/$1"; }

start_incident hung_upstream
fires BarrowFoundTrouble BarrowManyWaitForPeers
start_incident log_pipe_is_full
fires BarrowFoundTrouble BarrowWaitIsStuck
start_incident connection_pool_exhausted
fires BarrowFoundTrouble
start_ready "$PROGRAMS/refuse_dispatch" "$BARROW" run "$SCENES/scene" deadlock
fires BarrowFellBack BarrowFoundTrouble BarrowWaitIsStuck

# Every series that the rules name is one that stat prints.
start_incident healthy_pool
fires
while read -r name; do
    grep -q "^$name{" scrape || fail "stat prints no $name"
done < <(grep -oE 'barrow_[a-z_]+' "$SOURCE/deploy/barrow.rules.yml" | sort -u)
