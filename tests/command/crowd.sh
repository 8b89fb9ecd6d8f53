#!/bin/bash
# dump and why read 100,000 Gs in under five seconds of CPU time, and fit one screen.
# shellcheck source=tests/command/lib.sh
. "$(dirname "$0")/lib.sh"

barrow doctor
grep -q '^ok  *stacks' out || skip "vm.max_map_count limits threads here"
(($(awk '$1 == "MemAvailable:" { print $2 }' /proc/meminfo) > 2000000)) || skip "needs 2 GB"

PATIENCE=100 start_scene active crowd 100000
for command in dump why; do
    TIMEFORMAT='%U %S'
    { time barrow $command "$PID"; } 2>cpu_times
    expect_between "CPU milliseconds of $command" 0 5000 "$(awk '{ print int(($1 + $2) * 1000) }' cpu_times)"
    shows '100,004 Gs' '100,000 (Gs|threads)' await_work
    [[ $command == why ]] || shows hire_crowd
    fits_one_screen
done
