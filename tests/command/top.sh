#!/bin/bash
# top draws on a small terminal and a wide one, and quits at q.
# shellcheck source=tests/command/lib.sh
. "$(dirname "$0")/lib.sh"

start_scene active crowd 200
for size in "24 80" "50 200" "5 20"; do
    # shellcheck disable=SC2086 # rows and columns
    run_natively TERM=xterm python3 - $size "$BARROW" top "$PID" <<'END'
import fcntl, os, pty, struct, subprocess, sys, termios
ours, theirs = pty.openpty()
fcntl.ioctl(ours, termios.TIOCSWINSZ, struct.pack("4H", int(sys.argv[1]), int(sys.argv[2]), 0, 0))
top = subprocess.Popen(sys.argv[3:], stdin=theirs, stdout=theirs)
os.close(theirs)
seen = b""
try:
    while b"204" not in seen:
        seen += os.read(ours, 65536)
    os.write(ours, b"q")
    while True:
        seen += os.read(ours, 65536)
except OSError:
    sys.stdout.buffer.write(seen)
sys.exit(top.wait())
END
    [[ $size == "5 20" ]] || shows 'futex 200' QUEUE FILESYSTEM 'KERNEL THREADS'
done
