#!/bin/bash
# ps, stat and trace read the status file.
# shellcheck source=tests/command/lib.sh
. "$(dirname "$0")/lib.sh"

"$BARROW" run sleep 60 &
dormant=$!
at_exit end_job KILL "$dormant"
start_scene active crowd 200
barrow ps --json
holds "{(p['pid'], p['state'], p['gs']) for p in j} >= {($PID, 'active', 204), ($dormant, 'dormant', 0)}"
barrow ps
shows " $PID active 204 "
refused 1 'dormant' "$BARROW" trace "$dormant"

barrow stat --json "$PID"
holds 'j["gs"] == 204 and j["maxprocs"] == 2 and 2 <= j["threads"] < 12 and j["waiting"]["futex"] == 200'
barrow stat "$PID" 0.01 3
expect "rows" 5 "$(wc -l <out)"
barrow stat --prometheus "$PID"
shows "barrow_gs\{pid=\"$PID\",name=\"scene\"\} 204 " '# TYPE barrow_switches_total counter'
barrow stat --prometheus
shows "barrow_maxprocs\{pid=\"$PID\""
refused 1 'needs a terminal' "$BARROW" top "$PID"

barrow trace "$PID" -d 0.05 -o trace.json
holds 'j["traceEvents"]' trace.json

if ((EUID == 0)) && command -v setpriv >/dev/null; then
    chmod 755 .
    cp "$BARROW" "$LIBRARY" "$SCENES/scene" .
    nobody=(setpriv --reuid 65534 --regid 65534 --clear-groups ./barrow)
    start_ready "${nobody[@]}" run ./scene crowd 20
    run_natively "${nobody[@]}" stat --json "$PID"
    holds 'j["gs"] == 24'
    run_natively "${nobody[@]}" dump "$PID"
    shows '20 Gs .*await_work \(scene.c'
fi

start_scene active hog 5
barrow trace "$PID" -d 0.5 -o trace.json
holds 'len({e["name"] for e in j["traceEvents"] if e.get("cat") == "run"}) >= 5' trace.json
holds 'any(e["name"] == "preempt" for e in j["traceEvents"])' trace.json
holds 'all(0 <= e["ts"] and e["ts"] + e.get("dur", 0) < 5e6 for e in j["traceEvents"])' trace.json
refused 1 'cannot write' "$BARROW" trace "$PID" -o no/such/folder
