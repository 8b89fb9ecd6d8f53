#!/bin/bash
# Wrong usage gives status 2, and a process that cannot be read gives 1, each with one line.
# shellcheck source=tests/command/lib.sh
. "$(dirname "$0")/lib.sh"

barrow --version
shows '^barrow [0-9]+\.[0-9]+\.[0-9]+ $'
refused 2 'command is needed' "$BARROW"
refused 2 '"wy" is not a command' "$BARROW" wy
refused 2 'needs PID' "$BARROW" why
refused 2 'needs PID' "$BARROW" stat
refused 2 'not a process id' "$BARROW" dump twelve
refused 2 'no option --jason' "$BARROW" ps --jason
refused 2 'no option -x' "$BARROW" ps -x
refused 2 'does not expect "2"' "$BARROW" why 1 2
refused 2 'pprof needs a value' "$BARROW" dump 1 --pprof
refused 2 'two formats' "$BARROW" dump 1 --json --folded
refused 2 'INTERVAL "nan"' "$BARROW" stat 1 nan
refused 2 'duration "-1"' "$BARROW" trace 1 -d -1

for command in why dump stat top trace; do refused 1 'no process has pid' "$BARROW" $command 99999999; done
refused 1 'not running on barrow' "$BARROW" trace $$

start_ready "$SCENES/impostor" version
for command in why dump stat; do refused 1 'layout version' "$BARROW" $command "$PID"; done
start_ready "$SCENES/impostor" magic
refused 1 'damaged' "$BARROW" stat "$PID"
start_ready "$SCENES/impostor" loop
refused 1 'list of Gs .* is damaged' "$BARROW" dump "$PID"
barrow stat --json "$PID"
holds 'j["maxprocs"] == 256'

if ((EUID == 0)) && command -v setpriv >/dev/null; then
    chmod 755 .
    cp "$BARROW" barrow
    refused 1 'no permission' setpriv --reuid 65534 --regid 65534 --clear-groups ./barrow why "$PID"
fi
