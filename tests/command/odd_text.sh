#!/bin/bash
# Names and paths with quotes, escapes or invalid UTF-8 stay text in every format.
# shellcheck source=tests/command/lib.sh
. "$(dirname "$0")/lib.sh"

is_plain_text() {
    python3 -c 'import sys
text = open("out", "rb").read().decode("utf-8")
sys.exit(any(c < " " and c != "\n" for c in text))' || fail "raw bytes from: $*"
}

for scene in file_lock odd_names; do
    for mode in native active; do
        start_scene $mode $scene
        for command in why dump; do
            barrow $command --all "$PID"
            is_plain_text $command
            barrow $command --json "$PID"
            holds 'j["pid"]'
        done
    done
done

barrow dump --all --json "$PID"
holds 'r"""a"b\c\x1b[31m\x0a\xff""" in [g["name"] for g in j["groups"]]'
barrow ps
is_plain_text ps
barrow stat --prometheus "$PID"
is_plain_text stat
grep -qF "barrow_gs{pid=\"$PID\","'name="q\"\\\\x0a\\xfe) R 1"} 2' out || fail "the label is not quoted"
barrow trace "$PID" -d 0.01 -o -
holds 'j["traceEvents"]'
