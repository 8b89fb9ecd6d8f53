# shellcheck shell=bash
# Sourced by the try-* scripts, which tools/systems runs inside another system. There they find:
#
#   /try/tree       the unpacked tarball      /try/tests   the programs of programs.mk
#   /try/packages   what tools/package made   /real        conda-forge's Redis and xz
#   /source/tests   this project's tests
#
# A script goes on after a check has failed, and fails at its end.
set -uo pipefail
[[ -d /try/tree ]] || { echo "${0##*/}: tools/systems runs this inside another system" >&2 && exit 2; }
export LC_ALL=C LIBRARY=/try/tree/lib/libbarrow.so BARROW=/try/tree/bin/barrow
T=$(mktemp -d) failures=0
chmod 755 "$T"
cd "$T" || exit
trap 'failures=$((failures + $?)); rm -rf "$T"; exit $((failures > 0))' EXIT

# check TITLE COMMAND...: runs COMMAND with `set -e`, and shows its last line, or more if it fails.
check() {
    (set -e && "${@:2}") &>"$T/check.out" </dev/null &
    wait $!
    case $? in
    0) echo "ok       $1$(tail -n 1 "$T/check.out" | sed 's/^./: &/')" ;;
    77) echo "not run  $1: $(tail -n 1 "$T/check.out")" ;;
    *) echo "FAILED   $1" && tail -n 200 "$T/check.out" | sed 's/^/    /' && failures=$((failures + 1)) ;;
    esac
}

# expect WHAT REGEX GOT
expect() { [[ $3 =~ $2 ]] || { echo "$1: wanted a match for /$2/, got \"$3\"" && return 1; }; }

# preloaded [NAME=VALUE...] COMMAND...: leaves barrow's lines in $T/log.
preloaded() {
    install -m 666 /dev/null "$T/log"
    timeout -s KILL "${LIMIT:-300}" env LD_PRELOAD="$LIBRARY" BARROW_DEBUG=summary BARROW_LOG="$T/log" "$@"
}

# The last preloaded program was in the state that STATE names, by default active.
expect_state() {
    if [[ ${STATE:-active} == active ]]; then
        expect "barrow's lines" '^barrow: state=active ' "$(<"$T/log")"
    else
        expect "barrow's lines" "^barrow: running on kernel threads: " "$(<"$T/log")" &&
            ! grep state=active "$T/log"
    fi
}

eventually() {
    local deadline=$((SECONDS + 60))
    until "$@"; do
        ((SECONDS < deadline)) || { echo "gave up waiting for: $*" && return 1; }
        sleep 0.1
    done
}
