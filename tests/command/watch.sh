#!/bin/bash
# watch saves a verdict at each trigger, and outlives its target's SIGKILL and its own.
# shellcheck source=tests/command/lib.sh
. "$(dirname "$0")/lib.sh"

for mode in native active; do
    rm -rf flight
    if [[ $mode == native ]]; then start_ready "$SCENES/grow"; else start_ready "$BARROW" run "$SCENES/grow"; fi
    start_watch "$PID" -o flight --above 40 -i 0.1
    eventually "the first look" saved start
    refused 1 'another barrow watch' "$BARROW" watch "$PID" -o flight
    kill -USR1 "$PID"
    eventually "a look above the limit" saved above
    end_job KILL "$WATCH" || true
    kill -0 "$PID" || fail "the target died with the recorder"
    cp -r flight before

    start_watch "$PID" -o flight -i 0.1 --old 100
    eventually "the recorder to go on" test -s watch.out
    kill -USR1 "$PID"
    kill -USR1 "$PID"
    eventually "two starts" grep -q '"program_threads": \?\(81\|111\)' -r flight
    kill -USR1 "$PID"
    eventually "a look at the doubling" saved doubled
    end_job KILL "$PID" || true
    wait "$WATCH" || fail "watch did not end well with its target: $(<watch.err)"
    expect "files changed or lost" "" "$(diff -r before flight | grep -v '^Only in flight' || true)"
    rm -r before

    barrow why flight
    expect_silence "why of the folder"
    fits_one_screen
    shows post_entry 'Saved at .* UTC.*, because .* The process had ended'
    barrow why --json flight
    holds "j['pid'] == $PID and j['state'] == '$mode' and j['verdict']['kind'] != 'healthy' and j['saved']['ended']"
    expect "states in the history" "$mode" "$(grep -hoP '"state": ?"\K\w+' flight/*/history-* | sort -u)"
    barrow dump flight
    shows 'post_entry \(grow.c' 'await_work \(grow.c'
done

# With no pid, it finds processes as they come, and goes on without them.
start_watch -o all -i 0.1 --old 0.5
start_ready "$SCENES/grow"
eventually "a look at old waits" saved old-wait "all/$PID-*"
end_job KILL "$PID" || true
eventually "its end" grep -qr '"ended"' all/"$PID"-*
end_job TERM "$WATCH" || fail "watch did not end well: $(<watch.err)"
barrow dump all/"$PID"-*
shows await_work

# A process that dies during a look still leaves its stacks.
start_scene active convoy 30
start_watch "$PID" -o cut -i 0.1
has_stacks() {
    local child
    child=$(xargs <"/proc/$WATCH/task/$WATCH/children")
    [[ $child && $(find "/proc/$child/fd" -lname '/memfd:stacks*' -exec tail -c 1 {} +) == "}" ]] 2>/dev/null
}
if [[ -e /proc/$$/task/$$/children ]]; then
    eventually "the stacks to be taken" eval 'has_stacks || saved start cut'
    end_job KILL "$PID" || true
    wait "$WATCH"
    barrow why cut
    shows read_under_lock
fi
