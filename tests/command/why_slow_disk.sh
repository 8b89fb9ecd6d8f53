#!/bin/bash
# During a storm of writers on a slow disk, why names the mount, the calls and the code.
# shellcheck source=tests/command/lib.sh
. "$(dirname "$0")/lib.sh"

need_right_to_attach
mount_slowfs 500
is_stuck() { "$BARROW" why --json "$PID" >out && grep -q '"call":"fsync"' out; }

for mode in native active; do
    launcher=()
    [[ $mode == native ]] || launcher=("$BARROW" run --iothreads 32 --)
    ln -s "$SLOW" "$mode"
    mkdir "$SLOW_BACKING/$mode"
    "${launcher[@]}" "$WORKLOADS/logstorm" "$mode/$mode" 600 50 2>/dev/null &
    PID=$!
    at_exit end_job KILL "$PID"
    eventually "a stuck fsync" is_stuck

    if [[ $mode == active ]]; then
        barrow trace "$PID" -d 1.5 -o trace.json
        holds 'sum(e.get("cat") == "call" and e["name"] == "fsync" for e in j["traceEvents"]) >= 16' trace.json
    fi

    # A disk that hangs outright must not hang the command.
    at_exit kill -CONT "$SLOWFS"
    kill -STOP "$SLOWFS"
    LIMIT=10 barrow why --json "$PID"
    holds "j['state'] == '$mode' and j['causes'][0]['mount'] == '$SLOW'"
    holds "'$SLOW' in j['causes'][0]['target'] and '$SLOW' in j['causes'][0]['advice']"
    holds '"write_logs" in str(j["causes"][0]["stack"])'
    holds '(counts := [c["threads"] for c in j["causes"]]) == sorted(counts, reverse=True)'
    [[ $mode == native ]] || holds 'sum(c["queued"] for c in j["causes"]) > 300'
    barrow why "$PID"
    fits_one_screen
    shows "$SLOW \(fuse" write_logs 'open|fsync|rename'
    kill -CONT "$SLOWFS"
    end_job KILL "$PID" || true
done
