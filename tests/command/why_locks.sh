#!/bin/bash
# why names deadlocks, convoys and abandoned locks, on barrow and off it.
# shellcheck source=tests/command/lib.sh
. "$(dirname "$0")/lib.sh"

for mode in native active; do
    why $mode deadlock
    shows '^Deadlock: ' 'mutex accounts' 'mutex ledger' take_both
    barrow why --json "$PID"
    holds 'j["verdict"]["threads"] == 2 and [(f["kind"], f["count"]) for f in j["findings"]] == [("deadlock", 2)]'
    why $mode join_deadlock
    shows '^Deadlock: ' 'rwlock table' 'the exit of'
    why $mode convoy 20
    shows '^20 threads .* read_under_lock for mutex ledger. It is held by .* to read from pipe'
    barrow why --json "$PID"
    holds '[(f["kind"], f["count"], len(f["witnesses"])) for f in j["findings"]] == [("convoy", 20, 2)]'
    why $mode abandoned
    shows 'mutex ledger. Its holder, thread [0-9]+, has exited'
done
