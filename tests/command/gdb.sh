#!/bin/bash
# The gdb script lists Gs and unwinds any of them, live and in gcore's and the kernel's core files.
# shellcheck source=tests/command/lib.sh
. "$(dirname "$0")/lib.sh"
need gdb

debug() {
    run_natively gdb -batch -nx -iex 'set debuginfod enabled off' -x "$SOURCE/tools/gdb/barrow-gdb.py" "$@"
}

find_reader() {
    barrow dump --json "$PID"
    reader=$(python3 -c 'import json; print(json.load(open("out"))["groups"][1]["tids"][0])')
    commands=(-ex 'info gs' -ex "g $reader" -ex "g $PID backtrace")
}

start_scene active crowd 5
find_reader
check() {
    expect "Gs listed" 9 "$(grep -cE '^ *[0-9]+ +waiting' out)"
    shows "$reader waiting read" 'in read_silence .*scene.c:' 'in main .*scene.c:'
}

debug -p "$PID" "${commands[@]}" -ex 'gcore core'
check
debug "$SCENES/scene" core "${commands[@]}"
check

if [[ $(</proc/sys/kernel/core_pattern) == core && $(ulimit -Hc) == unlimited ]]; then
    mkdir crash
    start_ready env -C crash prlimit --core=unlimited "$BARROW" run "$SCENES/scene" crowd 5
    find_reader
    end_job ABRT "$PID" || true
    debug "$SCENES/scene" crash/core* "${commands[@]}"
    check
fi

# barrow's own signals stop nothing.
debug -ex "set exec-wrapper $BARROW run --maxprocs 2 --" -ex run --args "$WORKLOADS/crowd" 50
shows 'exited normally'
