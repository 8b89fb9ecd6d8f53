#!/bin/bash
# Python's frames, names and locks are those that Python itself reports, on barrow and off it,
# live and in a core. PYTHON names another interpreter to try.
# shellcheck source=tests/command/languages/lib.sh
. "$(dirname "$0")/languages/lib.sh"

python=$("${PYTHON:-python3}" -c 'import sys; print(sys.executable)')

for state in native active; do
    launcher=()
    [[ $state == native ]] || launcher=("$BARROW" run --)
    start_ready "${launcher[@]}" "$python" "$LANGUAGES/waits.py"
    comes_to_agree "$state"
    barrow dump "$PID"
    shows '"wants plain": futex[^"]* on threading.Lock plain, held by (G|thread) [0-9]+ "holds plain"'
    cores_agree "$state"
done

# Threads that run, and those that wait for their turn to.
start_ready "$BARROW" run "$python" -c 'import queue, threading
def spin():
    while True:
        pass
work = queue.Queue()
for _ in range(150):
    threading.Thread(target=work.get).start()
threading.Thread(target=spin).start()
print("ready", flush=True)
spin()'
barrow dump --json "$PID"
holds 'j["gs"] == 152 and j["groups"][0]["count"] > 100 and j["groups"][0]["wait"] == "futex"'
holds '"start" in j["groups"][0]["created_by"]'
holds 'sum(g["count"] for g in j["groups"] if "spin" in g["functions"]) == 2'
sees_the_gil() { barrow dump "$PID" && grep -q 'on the GIL, held by G' out; }
if "$python" -c 'import sys; sys.exit(not getattr(sys, "_is_gil_enabled", lambda: True)())'; then
    eventually "a thread to wait for the GIL" sees_the_gil
fi
