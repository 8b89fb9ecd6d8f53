#!/bin/bash
# Those stressors of stress-ng that start threads, each checking its own results.
# needs: stress-ng python3
# shellcheck source=/dev/null
. "$(dirname "$0")/lib.sh"

# stress NAME ROUNDS OPTION...
stress() {
    run stress-ng "--$1" 1 "--$1-ops" "$2" --timeout 30 "${@:3}" --verify --temp-path "$T" \
        --metrics-brief >"$1.log" 2>&1 || fail "$1: status $?"
    local rounds
    rounds=$(awk -v name="$1" '$4 == name && $5 ~ /^[0-9]+$/ { print $5; exit }' "$1.log")
    ((${rounds:-0} >= $2)) || fail "$1: only ${rounds:-0} rounds of $2"
    mv "$1.log" "$1.done"
}

stress pthread 1000 --pthread-max 200
# Ended by time: this one fails if its first thread, which is real-time, reaches a count before its
# creator has run again.
stress mutex 2000 --mutex-ops 100000000 --timeout 2
stress nanosleep 1000
stress close 1000
stress aio 2000
stress malloc 5000 --malloc-pthreads 8 --malloc-bytes 64k
stress context 100
