#!/bin/bash
# why and dump read gcore's and the kernel's core files as they read the process, on barrow or off
# it, and refuse what is truncated or foreign.
# shellcheck source=tests/command/lib.sh
. "$(dirname "$0")/lib.sh"
need gcore

# Each thread's id, wait and frames.
threads_of() {
    barrow dump --all --json "$@"
    python3 -c 'import json
for group in sorted(json.load(open("out"))["groups"], key=lambda group: group["tids"]):
    print(group["tids"], group["wait"], group["stack"], group["created_by"])'
}

for state in native active; do
    start_scene "$state" crowd 20
    live=$(threads_of "$PID")
    save_core
    expect "threads in gcore's file" "$live" "$(threads_of core)"
    expect_silence dump
    holds "j['core'] and j['state'] == '$state' and j['pid'] == $PID and j['name'] == 'scene'"

    start_scene "$state" deadlock
    save_core
    end_job KILL "$PID" || true
    barrow why core
    shows 'core file' '[Dd]eadlock' 'take_both'

    start_scene "$state" hog
    save_core
    barrow dump --folded core
    shows 'start_thread;burn_cpu 1'

    kernel_dumps_core_here || continue
    start_scene "$state" crowd 20
    # The signal wakes the first thread.
    live=$(threads_of "$PID" | grep -v "^\[$PID\]")
    kill_with_core
    expect "threads in the kernel's file" "$live" "$(threads_of core | grep -v "^\[$PID\]")"
    shows 'core file: Aborted'

    start_scene "$state" crash
    prlimit --pid "$PID" --core=unlimited
    rm core
    end_job USR1 "$PID" || true
    barrow why core*
    shows 'Segmentation fault' 'was in write_nowhere'
    rm core*
done

# The program has been moved, and then replaced.
mkdir -p "root/$T"
cp "$SCENES/scene" moved
start_ready ./moved crowd 2
save_core
mv moved "root/$T"
barrow dump core
expect_one_line "a missing program" "$T/moved cannot be read here.*--root"
cp "$SCENES/shop" moved
barrow dump core
expect_one_line "a replaced program" "$T/moved has changed"
ln -s /usr /lib /lib64 root
barrow dump --root root core
expect_silence "--root"
shows 'await_work \(scene.c'
refused 1 'not a folder' "$BARROW" dump --root nowhere core
refused 2 'for a core file' "$BARROW" dump --root root "$PID"

size=$(stat -c %s core)
for length in 20 100 5000 $((size / 2)) $((size - 1)); do
    head -c "$length" core >short
    refused 1 'short is a truncated core file' "$BARROW" why short
done
: >empty
gzip -1 <core >core.gz
mkfifo fifo
refused 1 'empty is empty' "$BARROW" dump empty
refused 1 'not a core file.*unpack' "$BARROW" dump core.gz
refused 1 'a program or a library' "$BARROW" why "$BARROW"
refused 1 'not a regular file' "$BARROW" dump fifo
printf '\267' | dd of=core bs=1 seek=18 conv=notrunc status=none
refused 1 'not a core file of an x86-64' "$BARROW" dump core
