#!/bin/bash
# barrow needs no writable file, no /proc, no /sys and no /dev.
# shellcheck source=tests/product/lib.sh
. "$(dirname "$0")/lib.sh"
need unshare
unshare=(unshare --mount)
((EUID == 0)) || unshare+=(--map-root-user)
"${unshare[@]}" true 2>err || skip "cannot make a mount namespace: $(<err)"

# after SETUP COMMAND...: in a mount namespace of its own.
after() { run_natively "${unshare[@]}" bash -ec "$1"'; exec "$@"' - "${@:2}"; }

# shellcheck disable=SC2016 # the inner shell's
read_only='for point in $(findmnt -rno TARGET); do
    mount -o remount,bind,ro "$point" 2>/dev/null || true
done
if touch written 2>/dev/null; then echo "the folder is still writable" >&2 && exit 1; fi'
bare='mount -t tmpfs -r none /sys; mount -t tmpfs -r none /dev; mount -t tmpfs -r none /proc'

for setup in "$read_only" "$bare" "$read_only; $bare"; do
    after "$setup" "$BUILD/barrow" run --maxprocs 2 --debug summary -- "$PROGRAMS/everyday"
    expect_one_line "after $setup" "^barrow: state=active "
    expect_between "kernel threads" 1 16 "$(summary_field peak_threads)"
done

after "$read_only" env LD_PRELOAD="$LIBRARY" BARROW_LOG=log BARROW_DEBUG=summary "$PROGRAMS/everyday"
expect_match "a log that cannot be written" "Read-only file system; using stderr.*state=active" "$(<err)"

after "$bare" env LD_PRELOAD="$LIBRARY" BARROW_ONLY=everyday BARROW_DEBUG=summary "$PROGRAMS/everyday"
expect "state of a program that BARROW_ONLY names" active "$(summary_field state)"
