#!/bin/bash
# why names deadlocks, convoys and abandoned locks, on barrow and off it.
# shellcheck source=tests/command/lib.sh
. "$(dirname "$0")/lib.sh"

for mode in native active; do
    why $mode deadlock
    shows 'Deadlock: 2 ' 'mutex accounts' 'mutex ledger' take_both
    why $mode join_deadlock
    shows 'Deadlock: 2 ' 'rwlock table' 'the exit of'
    why $mode convoy 20
    shows 'Lock convoy: 20 [a-zA-Z]+ behind mutex ledger' 'held by .* in read on pipe' read_under_lock
    why $mode abandoned
    shows 'Abandoned lock'
done
