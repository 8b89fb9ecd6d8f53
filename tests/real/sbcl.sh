#!/bin/bash
# SBCL, which stops threads for its collector with a signal and turns faults into conditions.
# needs: sbcl python3
# shellcheck source=/dev/null
. "$(dirname "$0")/lib.sh"

run sbcl --noinform --no-sysinit --no-userinit --non-interactive --load "$PROGRAMS/collector.lisp" \
    >got 2>>sbcl.log || fail "status $?"
cat >wanted <<END
consed 48000000
spinning TIMEOUT
terminated (ENDED ENDED ENDED)
faults (OVERFLOW DIVISION)
child 1
END
diff wanted got >>sbcl.log || fail "wrong results"
