#!/bin/bash
# Ruby's threads and fibers. It handles SIGSYS and SIGSEGV, and interrupts threads with SIGVTALRM.
# needs: ruby python3
# shellcheck source=/dev/null
. "$(dirname "$0")/lib.sh"

run ruby "$PROGRAMS/fibers.rb" >got 2>>ruby.log || fail "status $?"
expect result "32000 switches, 32 pipes, 32 timeouts, 32 overflows, 10 signals, child 0" "$(<got)"
