#!/bin/bash
# doctor PID judges that process's sandbox, settings and load, and leaves it as it was.
# shellcheck source=tests/command/lib.sh
. "$(dirname "$0")/lib.sh"

# doctor STATUS [SECONDS]: of $PID. Then `c` has each check by its name.
doctor() {
    local status=0
    "$BARROW" doctor --json -d "${2:-0.05}" "$PID" >out 2>err || status=$?
    expect "doctor's status" "$1" "$status"
    kill -0 "$PID" || fail "the process has gone"
}
check() { holds "[($2) for c in j['checks'] if c['name'] == '$1'] == [True]"; }

# estimate_holds SCENE COUNT
estimate_holds() {
    start_scene native "$@"
    doctor 0
    local estimate
    estimate=$(grep -oP '"threads_on_barrow":\K\d+' out)
    holds 'j["can_run"] is True and j["expected_gain"] == 1'
    barrow why --json "$PID"
    holds "j['threads_on_barrow'] == $estimate"
    start_ready "$BARROW" run "$SCENES/scene" "$@"
    expect_between "kernel threads of $1" $((estimate - $(nproc) - 2)) $((estimate + 4)) \
        "$(kernel_threads_of "$PID")"
}
estimate_holds crowd 200
estimate_holds locked 100
estimate_holds file_lock 50
doctor 0
holds 'j["can_run"] and j["state"] == "active" and j["expected_gain"] == 1'

start_scene native hog 1
doctor 0 0.3
holds 'j["expected_gain"] == 1 and j["measured"]["active_threads"] == 1'
start_ready sh -c "echo ready; exec '$WORKLOADS/ring' 2 100000000000 1"
doctor 0 0.3
holds 'j["expected_gain"] > 1.3'
start_ready sh -c "echo ready; exec '$WORKLOADS/spawn' 1000000000 1"
doctor 0 0.3
holds 'j["expected_gain"] > 1.3 and j["measured"]["thread_starts_per_second"] > 0'

start_ready env BARROW_MAXG=5 barrow_stack=64k BARROW_COLOUR=1 BARROW_IOTHREADS=lots ARROW_LOG=1 \
    BARROW_ONLY=sceen LD_PRELOAD="$LIBRARY" "$SCENES/scene" crowd
barrow doctor -d 0.05 "$PID"
shows 'BARROW_MAXG is no setting \(BARROW_MAXGS is\)' 'barrow_stack is no setting \(BARROW_STACK' \
    'BARROW_COLOUR is no setting;' 'IOTHREADS=lots is not' 'BARROW_ONLY=sceen does not name scene'
! grep -qw ARROW_LOG out || fail "another project's variable was named"

start_ready "$PROGRAMS/refuse_dispatch" "$BARROW" run "$SCENES/scene" crowd
doctor 1
check state '"ispatch" in c["detail"]'

if "$SCENES/confine" seal true; then
    start_ready "$SCENES/confine" seal "$SCENES/scene" crowd
    doctor 1
    holds 'j["can_run"] is False'
    check patching 'c["outcome"] == "failed" and "MemoryDenyWriteExecute" in c["remedy"]'
fi

# Only root can read filters, and only if it is under none. Others are told that it is not known.
start_ready "$SCENES/confine" filter "$SCENES/scene" crowd
if ((EUID != 0)) || ! grep -qx 'Seccomp:.0' /proc/self/status || ! unshare --mount true; then
    doctor 0
    holds 'j["can_run"] is None'
else
    doctor 1
    check patching 'c["outcome"] == "failed"'
    start_ready "$SCENES/confine" mute "$SCENES/scene" crowd
    doctor 0
    check trial 'c["outcome"] == "ok"'
    start_ready "$SCENES/confine" dated "$SCENES/scene" crowd 50
    doctor 0
    check parking 'c["outcome"] == "limited"'
    holds 'j["can_run"] and j["threads_on_barrow"] > j["threads"]'
fi

# The thread that is asked about PR_SET_MDWE loses no signal, and sees no wait end without one.
for call in pause ppoll epoll read; do
    start_ready "$SCENES/wait_for_signals" $call
    doctor 0 0.001
    check sandbox 'c["outcome"] == "ok"'
    python3 -S -c "import os, signal, time
for _ in range(500): os.kill($PID, signal.SIGRTMIN); time.sleep(0.0003)" &
    sender=$!
    while kill -0 $sender 2>/dev/null; do doctor 0 0.001; done
    kill -RTMIN+1 "$PID"
    wait "$PID" || fail "$call: $(<scene.out)"
    expect "signals received in $call" 500 "$(tail -n 1 scene.out)"
done
