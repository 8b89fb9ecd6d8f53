#!/bin/bash
# When the kernel refuses a thread, callers wait as they do at BARROW_MAXTHREADS.
# shellcheck source=tests/product/lib.sh
. "$(dirname "$0")/lib.sh"

# The limit counts all of a user's threads, and spares root. So root becomes a user who has none,
# and others get a count of their own from a user namespace.
need prlimit
if ((EUID == 0)); then
    user=$((2000000 + $$))
    alone=(setpriv --reuid "$user" --regid "$user" --clear-groups)
else
    alone=(unshare --user --map-current-user)
fi
"${alone[@]}" prlimit --nproc=4 sh -c 'true & wait' 2>err ||
    skip "cannot get a process count of its own: $(<err)"

# That user may be unable to read the build folder.
mkdir -m 777 logs
cp "$LIBRARY" "$WORKLOADS/logstorm" "$PROGRAMS"/{gather,foreign_calls,lib/libcrunch.so} .
chmod -R a+rX .

# run_limited [NAME=VALUE...] COMMAND...
run_limited() {
    run_natively "${alone[@]}" prlimit --nproc=32 env LD_PRELOAD="$T/libbarrow.so" GOMAXPROCS=2 \
        BARROW_DEBUG=summary LD_LIBRARY_PATH="$T" "$@"
    expect "state of: $*" active "$(summary_field state)"
    expect_between "peak_threads of: $*" 1 32 "$(summary_field peak_threads)"
}

run_limited ./logstorm logs 1000 1
expect "files saved" 1000 "$(find logs -name '*.log' -size 1024c | wc -l)"

# The disk may be too quick to reach the limit. These calls are not.
run_limited BARROW_MAXGS=1000 BARROW_FOREIGN='long call_back(void *, long)' ./foreign_calls crowd 400
expect_between "calls at once" 8 31 "$(head -n 1 out)"
sed -i '/^barrow: state=/d' err
expect_one_line "the limit" "^barrow: .*kernel's limit"

# Without a cap of barrow's, one line says that the limit no longer stops the program's threads.
run_limited ./gather 100 err
sed -i '/^barrow: state=/d' err
expect_one_line "passing the limit" "^barrow: .*RLIMIT_NPROC would have stopped it at 32; set BARROW_MAXGS"
