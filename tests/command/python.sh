#!/bin/bash
# On Python, which has no debug information, stacks and creators still have names.
# shellcheck source=tests/command/lib.sh
. "$(dirname "$0")/lib.sh"

need_right_to_attach
start_ready "$BARROW" run python3 -c 'import queue, threading
work = queue.Queue()
for _ in range(150):
    threading.Thread(target=work.get).start()
print("ready", flush=True)
while True:
    pass'
barrow dump --json "$PID"
holds 'j["gs"] == 151 and j["groups"][0]["count"] > 100 and j["groups"][0]["wait"] == "futex"'
holds '"PyThread_acquire_lock" in str(j["groups"][0]["stack"])'
holds '"PyThread_start" in j["groups"][0]["created_by"]'
barrow why "$PID"
shows 'CPU hog: 1 G'
fits_one_screen
