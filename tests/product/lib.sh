# shellcheck shell=bash
# Sourced by every script here. Each tests barrow itself, and runs in a temporary folder:
#
#   BUILD=build tests/product/summary_line.sh
#
# Exit status: 0 passed, 1 failed, 77 skipped.
set -Eeuo pipefail

BUILD=$(realpath -e "${BUILD:?set BUILD to the build folder}")
SOURCE=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
export SOURCE LC_ALL=C
export LIBRARY=$BUILD/libbarrow.so PROGRAMS=$BUILD/tests/programs WORKLOADS=$BUILD/tests/workloads
unset LD_PRELOAD GOMAXPROCS GODEBUG "${!BARROW_@}"
ulimit -Sc 0

T=$(mktemp -d)
cd "$T"
exit_actions=()

# at_exit COMMAND...: run when the script ends, the latest first.
at_exit() { exit_actions=("${*@Q}" "${exit_actions[@]}"); }

clean_up() {
    local action
    trap - ERR
    cd /
    for action in "${exit_actions[@]}"; do eval "$action" || true; done
    rm -rf --one-file-system "$T"
}
trap clean_up EXIT
trap 'exit 1' INT TERM
trap 'fail "status $? at line $LINENO: $BASH_COMMAND"' ERR

# Verdicts

fail() {
    local file
    echo "FAILED: $*" >&2
    for file in out err; do
        [[ ! -s $T/$file ]] || tail -n 20 "$T/$file" | sed "s/^/$file: /" >&2
    done
    exit 1
}

skip() {
    echo "skipped: $*"
    exit 77
}

need() { command -v "$1" >/dev/null || skip "needs $1"; }

# expect WHAT WANTED GOT
expect() { [[ $2 == "$3" ]] || fail "$1: wanted \"$2\", got \"$3\""; }

# expect_match WHAT REGEX GOT
expect_match() { [[ $3 =~ $2 ]] || fail "$1: wanted a match for /$2/, got \"$3\""; }

# expect_between WHAT LEAST MOST GOT, for whole numbers
expect_between() {
    if [[ ! $4 =~ ^[0-9]+$ ]] || (($4 < $2 || $4 > $3)); then
        fail "$1: wanted $2 to $3, got \"$4\""
    fi
}

# expect_silence WHAT: the last run wrote nothing to stderr.
expect_silence() { expect "$1: stderr" "" "$(<"$T/err")"; }

# expect_one_line WHAT REGEX: the last run wrote one line to stderr, and it matches.
expect_one_line() {
    expect "$1: lines on stderr" 1 "$(wc -l <"$T/err")"
    expect_match "$1" "$2" "$(<"$T/err")"
}

# eventually WHAT COMMAND...: poll until COMMAND succeeds, for PATIENCE seconds at most.
eventually() {
    local deadline=$((SECONDS + ${PATIENCE:-20}))
    until "${@:2}"; do
        ((SECONDS < deadline)) || fail "gave up waiting for $1"
        sleep 0.02
    done
}

# Running programs. Each takes [NAME=VALUE...] COMMAND..., and leaves the output in $T/out and
# $T/err. The command must succeed within LIMIT seconds.

run_natively() {
    timeout -k 5 "${LIMIT:-60}" env "$@" >"$T/out" 2>"$T/err" || fail "status $? from: $*"
}

run_preloaded() { run_natively LD_PRELOAD="$LIBRARY" "$@"; }

# Also asks for the summary line, and insists that barrow ran the program.
run_active() {
    run_preloaded BARROW_DEBUG=summary "$@"
    expect "state of: $*" active "$(summary_field state)"
}

# start_preloaded [NAME=VALUE...] COMMAND...: in the background as $SERVER, asking for a summary.
start_preloaded() {
    : >"$T/out"
    env LD_PRELOAD="$LIBRARY" BARROW_DEBUG=summary "$@" >"$T/out" 2>"$T/err" &
    SERVER=$!
    at_exit end_job KILL "$SERVER"
}

# end_job SIGNAL PID: signal a background job unless it has ended, and return its status.
end_job() {
    if [[ $'\n'$(jobs -p)$'\n' == *$'\n'$2$'\n'* ]]; then
        kill "-$1" "$2" 2>/dev/null || true
        kill -CONT "$2" 2>/dev/null || true
    fi
    wait "$2" 2>/dev/null
}

# summary_field NAME [FILE]: a field of the last summary line, by default of the last run.
summary_field() {
    sed -En "/^barrow: state=/ s/.* $1=([^ ]*).*/\1/p" "${2:-$T/err}" | tail -n 1
}

kernel_threads_of() { awk '$1 == "Threads:" { print $2 }' "/proc/$1/status"; }

# mount_slowfs MILLISECONDS: a disk at $SLOW whose fsync takes that long, served by the process
# $SLOWFS from the tmpfs folder $SLOW_BACKING. Skips the test where FUSE cannot be used.
mount_slowfs() {
    [[ -x $WORKLOADS/slowfs ]] || skip "slowfs was not built: it needs libfuse3-dev"
    [[ -r /dev/fuse && -w /dev/fuse ]] || skip "/dev/fuse is missing or not ours to use"
    need fusermount3
    SLOW=$(mktemp -d "$T/slow.XXXXXX")
    SLOW_BACKING=$(mktemp -d -p /dev/shm)
    at_exit rm -rf "$SLOW_BACKING"
    at_exit fusermount3 -quz "$SLOW"
    "$WORKLOADS/slowfs" "$SLOW_BACKING" "$SLOW" "$1" 2>"$T/slowfs.log" &
    SLOWFS=$!
    at_exit end_job KILL "$SLOWFS"
    eventually "slowfs to mount" slowfs_is_mounted
}

slowfs_is_mounted() {
    kill -0 "$SLOWFS" 2>/dev/null || skip "FUSE cannot mount here: $(<"$T/slowfs.log")"
    mountpoint -q "$SLOW"
}
