# shellcheck shell=bash
# Sourced by the tests of Java and Python. GCORE=1 tries gcore too, whose files are large, and
# ROUNDS is how many times a core is damaged.
# shellcheck source=tests/command/lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"
need_right_to_attach
LANGUAGES=$SOURCE/tests/command/languages

# agrees STATE CORE: with what the program has written of itself.
agrees() {
    barrow dump --all --json "$2"
    expect_silence "dump $2"
    holds "j['state'] == '$1'"
    python3 "$LANGUAGES/agree.py" truth out || fail "dump $2 differs from the language's own account"
}

has_settled() {
    barrow dump --all --json "$PID"
    expect_silence dump
    python3 "$LANGUAGES/agree.py" truth out 2>err
}

# comes_to_agree STATE: once every thread of $PID has reached its wait.
comes_to_agree() {
    eventually "the dump to agree with the language's own account" has_settled
    holds "j['state'] == '$1'"
}

# cores_agree STATE: ends $PID.
cores_agree() {
    # A stop makes each wait that has a timeout start again, as another call.
    kill -STOP "$PID"
    eventually "the stop" grep -q '^State:.T' "/proc/$PID/status"
    kill -CONT "$PID"
    comes_to_agree "$1"
    if [[ ${GCORE:-} ]]; then
        save_core
        agrees "$1" core
    fi
    kernel_dumps_core_here || return 0
    kill_with_core
    agrees "$1" core
    if [[ $1 == active ]] && command -v strace >/dev/null; then
        python3 "$LANGUAGES/damage.py" "$BARROW" core "${ROUNDS:-2}" || fail "a damaged core"
    fi
}
