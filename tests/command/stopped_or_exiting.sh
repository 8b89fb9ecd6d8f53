#!/bin/bash
# A stopped process is said to be stopped, and stays so. One that exits in mid-look gives one line.
# shellcheck source=tests/command/lib.sh
. "$(dirname "$0")/lib.sh"

is_stopped() { ! grep -qE '^State:.[^T]' "/proc/$PID"/task/*/status; }

for mode in native active; do
    start_scene $mode hog 3
    kill -STOP "$PID"
    eventually "the stop" is_stopped
    barrow why "$PID"
    shows 'Stopped: ' 'kill -CONT' burn_cpu
    barrow dump --json "$PID"
    holds 'j["stopped"] and "burn_cpu" in str(j["groups"])'
    is_stopped || fail "looking woke the process"
done
barrow ps
shows " $PID stopped 4 "
barrow stat "$PID"
expect_one_line stat 'is stopped'
barrow trace "$PID" -d 0.01
expect_one_line trace 'is stopped'

for delay in 0.00{1,4} 0.0{1,2,4,8} 0.{1,2}; do
    for command in why dump; do
        start_scene active crowd 2000
        "$BARROW" $command "$PID" >out 2>err &
        looking=$!
        sleep "$delay"
        end_job KILL "$PID" || true
        status=0
        wait "$looking" || status=$?
        expect_between "status of $command" 0 1 "$status"
        ((status == 0)) || expect_one_line $command 'has exited|no process has pid'
    done
done
