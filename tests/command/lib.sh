# shellcheck shell=bash
# Sourced by every script here, on top of the product tests' helpers:
#
#   BUILD=build tests/command/why.sh
# shellcheck source=tests/product/lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/../product/lib.sh"
need python3
export BARROW=$BUILD/barrow SCENES=$BUILD/tests/command/scenes

# start_ready COMMAND...: in the background as $PID, in place of the last, until it says "ready".
start_ready() {
    [[ -z ${PID:-} ]] || end_job KILL "$PID" || true
    : >scene.out
    "$@" >scene.out 2>&1 &
    PID=$!
    at_exit end_job KILL "$PID"
    eventually "$* to be ready" grep -qE '^ready( [0-9]+)?$' scene.out
}

# start_scene native|active NAME [COUNT]
start_scene() {
    local launcher=()
    [[ $1 == native ]] || launcher=("$BARROW" run --maxprocs 2 --)
    start_ready "${launcher[@]}" "$SCENES/scene" "${@:2}"
}

# barrow ARGUMENT...: must succeed, and leaves its output in $T/out and $T/err.
barrow() { run_natively "$BARROW" "$@"; }

# refused STATUS REGEX COMMAND...: exits so, with one line on stderr that matches.
refused() {
    local status=0
    "${@:3}" >out 2>err || status=$?
    expect "status of: ${*:3}" "$1" "$status"
    expect_one_line "${*:3}" "^barrow: .*$2"
}

# holds EXPRESSION [FILE]: in Python, of the JSON `j` in the last output.
holds() {
    python3 -c 'import json, sys
j = json.loads(open(sys.argv[2], encoding="utf-8").read())
sys.exit(not eval(f"({sys.argv[1]})"))' "$1" "${2:-out}" || fail "not true: $1"
}

# shows REGEX...: the last output matches each, wherever its lines were broken.
shows() {
    local regex
    for regex; do expect_match "output" "$regex" "$(tr -s ' \n' ' ' <out)"; done
}

fits_one_screen() { expect_between "rows" 1 23 "$(wc -l <out)"; }

# why native|active NAME [COUNT]: starts that scene, and asks for the verdict.
why() {
    start_scene "$@"
    barrow why "$PID"
    fits_one_screen
}

# For looking at a program that does not invite it, as scene does.
need_right_to_attach() {
    local scope=/proc/sys/kernel/yama/ptrace_scope
    [[ $EUID == 0 || ! -e $scope || $(<$scope) == 0 ]] || skip "Yama forbids attaching"
}

# These two leave a core of $PID in $T/core.
save_core() {
    run_natively gcore -o saved "$PID"
    mv "saved.$PID" core
}

kill_with_core() {
    rm -f core
    prlimit --pid "$PID" --core=unlimited
    end_job ABRT "$PID" || true
    [[ -e core ]] || mv "core.$PID" core
}

kernel_dumps_core_here() {
    [[ $(</proc/sys/kernel/core_pattern) == core && $(ulimit -Hc) == unlimited ]]
}

# alerts_are BEFORE AFTER ALERT...: exactly those of the shipped rules fire on the two scrapes.
alerts_are() {
    run_natively python3 "$SOURCE/tests/command/alerts/replay.py" "$SOURCE/deploy/barrow.rules.yml" "$@"
}

# start_watch ARGUMENT...: in the background as $WATCH, with its output in watch.out and watch.err.
start_watch() {
    : >watch.out
    "$BARROW" watch "$@" >watch.out 2>watch.err &
    WATCH=$!
    at_exit end_job KILL "$WATCH"
}

# saved TRIGGER [FOLDERS]: a look for that reason has been saved. FOLDERS is a pattern.
saved() {
    # shellcheck disable=SC2086
    grep -rqsE --include='look-*' "\"trigger\": ?\"$1\"" ${2:-flight}
}
