#!/bin/bash
# why names CPU hogs, but not a loaded server's threads, on barrow and off it.
# shellcheck source=tests/command/lib.sh
. "$(dirname "$0")/lib.sh"

for mode in native active; do
    why $mode hog 3
    shows '^CPU hog: 3 ' burn_cpu
    barrow dump --all --json "$PID"
    holds 'sum(g["cpu_seconds"] > 0.01 for g in j["groups"] if g["tids"] != [j["pid"]]) == 3'
    holds 'min(j["groups"], key=lambda g: g["cpu_seconds"])["tids"] == [j["pid"]]'
    why $mode loaded 64
    shows '^Healthy'
done

why active hog 5
shows 'Waiting for a P: [3-5] G'
