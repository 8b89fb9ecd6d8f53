#!/bin/bash
# top shows the service before the scheduler, on a terminal of any size, and quits at q.
# shellcheck source=tests/command/lib.sh
. "$(dirname "$0")/lib.sh"

# top_until TEXT ROWS COLUMNS
top_until() {
    run_natively TERM=xterm python3 - "$2" "$3" "$1" "$BARROW" top -i 0.1 "$PID" <<'END'
import fcntl, os, pty, struct, subprocess, sys, termios
ours, theirs = pty.openpty()
fcntl.ioctl(ours, termios.TIOCSWINSZ, struct.pack("4H", int(sys.argv[1]), int(sys.argv[2]), 0, 0))
top = subprocess.Popen(sys.argv[4:], stdin=theirs, stdout=theirs)
os.close(theirs)
seen = b""
try:
    while sys.argv[3].encode() not in seen:
        seen += os.read(ours, 65536)
    os.write(ours, b"q")
    while True:
        seen += os.read(ours, 65536)
except OSError:
    sys.stdout.buffer.write(seen)
sys.exit(top.wait())
END
}

start_scene active crowd 200
for size in "24 80" "50 200"; do
    top_until 'futex 200' "${size% *}" "${size#* }"
    shows 'Verdict.*GROWTH.*200.*futex.*SCHEDULER'
done
top_until 204 5 20

start_scene native deadlock
top_until eadlock 24 80
shows 'on kernel threads' 'GROWTH.*2.*lock'
