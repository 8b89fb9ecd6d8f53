#!/bin/bash
# The folder stays within its bound and keeps the verdict; a full disk loses nothing that was saved.
# shellcheck source=tests/command/lib.sh
. "$(dirname "$0")/lib.sh"

start_scene active deadlock
start_watch "$PID" -o flight --keep '128 KiB' -i 2ms
eventually "a look" saved start
PATIENCE=60 eventually "more than the bound to be written" compgen -G 'flight/*/history-00005*'
end_job TERM "$WATCH"
expect_between "KiB kept" 32 132 "$(du -sk flight | cut -f1)"
barrow why flight
shows '[Dd]eadlock'

# The mount lives in the namespace of a process that holds it for us.
mkdir disk
unshare --map-root-user --mount true 2>err || skip "cannot make a small disk: $(<err)"
unshare --map-root-user --mount sh -c 'mount -t tmpfs -o size=1m none disk && cd disk && exec sleep 100' &
holder=$!
at_exit end_job KILL $holder
eventually "the small disk" grep -qx sleep /proc/$holder/comm
disk=/proc/$holder/cwd

start_ready "$SCENES/grow"
start_watch "$PID" -o $disk/flight --above 40 -i 10ms
eventually "a look" saved start $disk/flight
cat /dev/zero >$disk/filler 2>/dev/null || true
cp -r $disk/flight before
kill -USR1 "$PID"
eventually "a complaint" grep -q 'No space left on device; what was saved is kept' watch.err
for file in before/*/*; do
    cmp -n "$(stat -c %s "$file")" "$file" "$disk/flight/${file#before/}" || fail "$file has changed"
done
barrow why $disk/flight
expect_silence "why on a full disk"
rm $disk/filler
eventually "the look that had no room" saved '(above|follow-up)' $disk/flight
end_job TERM "$WATCH"
expect "lines about the disk" 2 "$(wc -l <watch.err)"
