#!/bin/bash
# A Python or a Java that the command does not know gets one line, and native frames.
# shellcheck source=tests/command/lib.sh
. "$(dirname "$0")/lib.sh"
need cc

# stands_in LIBRARY SOURCE REGEX
stands_in() {
    cc -shared -fPIC -o "$1" -x c - <<<"$2"
    start_ready env LD_PRELOAD="$T/$1" "$SCENES/scene" crowd 3
    barrow dump "$PID"
    expect_one_line "$1" "$3.*native frames"
    shows 'await_work \(scene.c'
}

stands_in libpython3.99.so 'void Py_GetVersion(void) {} long Py_Version = 0x03630000;' 'Python 3.99'
stands_in libpython2.7.so 'void Py_GetVersion(void) {}' 'an older Python'
stands_in libjvm.so 'void JNI_CreateJavaVM(void) {}' 'not HotSpot'
