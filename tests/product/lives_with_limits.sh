#!/bin/bash
# Under the limits that a service may be given, what runs on kernel threads runs on barrow.
# shellcheck source=tests/product/lib.sh
. "$(dirname "$0")/lib.sh"

# limited ULIMIT-OPTIONS COMMAND...: barrow's lines go through a pipe, which has no size to limit.
limited() {
    # shellcheck disable=SC2016 # the inner shell's
    run_natively bash -o pipefail -c '(ulimit $0 && exec env "$@") 2>&1 | cat >&2' "$@"
}

for limit in '-n 48' '-s 64' '-s unlimited' '-v 400000' '-d 200000' '-f 0' '-l 0' '-i 0' '-t 60'; do
    # shellcheck disable=SC2086 # an option and its value
    (ulimit $limit) 2>/dev/null || continue
    limited "$limit" MALLOC_ARENA_MAX=1 LD_PRELOAD="$LIBRARY" BARROW_DEBUG=summary GOMAXPROCS=2 \
        "$PROGRAMS/everyday" 8
    expect "state under ulimit $limit" active "$(summary_field state)"
done
