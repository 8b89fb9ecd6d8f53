#!/bin/bash
# Java's frames, names and locks are those that Java itself reports, on barrow and off it:
# interpreted, compiled, inlined and deoptimized. JAVA names another java to try, OPTIONS adds to
# its options, and CLASSES is a folder in which Waits.java is compiled already.
# shellcheck source=tests/command/languages/lib.sh
. "$(dirname "$0")/languages/lib.sh"

need "${JAVA:=java}"
unset JAVA_TOOL_OPTIONS JDK_JAVA_OPTIONS _JAVA_OPTIONS
read -ra options <<<"-Xmx64m -XX:-UsePerfData -Xbatch ${OPTIONS:-}"
if [[ -z ${CLASSES:-} ]]; then
    need javac
    javac -J-XX:-UsePerfData -J-XX:TieredStopAtLevel=1 -d "${CLASSES:=.}" "$LANGUAGES/Waits.java"
fi

for state in native active; do
    launcher=()
    [[ $state == native ]] || launcher=("$BARROW" run --)
    start_ready "${launcher[@]}" "$JAVA" "${options[@]}" -cp "$CLASSES" Waits
    comes_to_agree "$state"
    # A thread that runs has left no record of its last frame.
    sees_it_spin() {
        barrow dump --folded "$PID"
        grep -qE 'java.lang.Thread.run;(java.lang.Thread.runWith;)?Waits.spin' out
    }
    touch spin
    eventually "the stack of the thread that spins" sees_it_spin
    touch stop
    barrow dump "$PID"
    shows '"wants accounts":[^"]* on monitor of Waits.accounts, held by (G|thread) [0-9]+ "holds accounts"'
    cores_agree "$state"
done
