#!/bin/bash
# Node.js: workers that take turns by Atomics, libuv's pool, V8's watchdogs, profiler and fault handler.
# needs: nodejs python3
# shellcheck source=/dev/null
. "$(dirname "$0")/lib.sh"

unset "${!NODE_@}"
UV_THREADPOOL_SIZE=32 run node "$PROGRAMS/workers.js" >got 2>>node.log || fail "status $?"
cat >wanted <<END
turns 2000
terminated 1
timeout ERR_SCRIPT_EXECUTION_TIMEOUT
interrupt ERR_SCRIPT_EXECUTION_INTERRUPTED
files 100
child 42
profiled true
fault RuntimeError
END
diff wanted got >>node.log || fail "wrong results"
