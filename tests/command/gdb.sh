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
    commands=(-ex 'info gs' -ex "g $reader" -ex "g $PID backtrace" -ex 'g all')
}

start_scene active crowd 5
find_reader
# A fatal signal may have woken the first G.
check() {
    expect "Gs listed" 9 "$(grep -cE '^ *[0-9]+ +(waiting|runnable)' out)"
    expect "stacks printed by g all" 9 "$(grep -cE "^G [0-9]+ 'scene' \((waiting|runnable)" out)"
    expect "idle workers among them" 5 "$(grep -c ' in await_work ' out)"
    shows "$reader waiting read" 'in read_silence .*scene.c:' 'in main .*scene.c:'
}

debug -p "$PID" "${commands[@]}" -ex 'generate-core-file core'
check
debug "$SCENES/scene" core "${commands[@]}"
check

if kernel_dumps_core_here; then
    kill_with_core
    debug "$SCENES/scene" core "${commands[@]}"
    check
fi

# In a large crowd only the script's gcore saves every stack.
start_ready "$BARROW" run "$SCENES/scene" crowd 12200
debug -p "$PID" -ex 'gcore core'
barrow dump --json core
holds 'j["groups"][0]["count"] == 12200 and "await_work" in j["groups"][0]["functions"]'
rm core

# barrow's own signals stop nothing.
debug -ex "set exec-wrapper $BARROW run --maxprocs 2 --" -ex run --args "$WORKLOADS/crowd" 50
shows 'exited normally'
