#!/bin/bash
# Low-water marks, batches, sendfile and FIFOs wait in the netpoller, as plain reads do.
# shellcheck source=tests/product/lib.sh
. "$(dirname "$0")/lib.sh"

run_active GOMAXPROCS=2 BARROW_MAXTHREADS=16 "$BUILD/tests/cases/waits_hold_no_kernel_thread"
