#!/bin/bash
# run preloads the library, sets the settings, and otherwise keeps out of the way.
# shellcheck source=tests/command/lib.sh
. "$(dirname "$0")/lib.sh"

barrow run --maxprocs 3 --stack=64k --coroutines yield --lean env
shows "LD_PRELOAD=$LIBRARY " BARROW_MAXPROCS=3 BARROW_STACK=64k BARROW_COROUTINES=yield rtld.nns=1
run_natively LD_PRELOAD=libm.so.6 "$BARROW" run -- "$BARROW" run -- printenv LD_PRELOAD
expect "LD_PRELOAD" "libm.so.6:$LIBRARY" "$(<out)"
barrow run --debug summary "$WORKLOADS/crowd" 10
expect "state" active "$(summary_field state)"

status=0
"$BARROW" run sh -c 'exit 42' || status=$?
expect "exit status" 42 "$status"
run_natively python3 -c 'import subprocess, sys; print(subprocess.call(sys.argv[1:]))' \
    "$BARROW" run sh -c 'kill -TERM $$'
expect "death by a signal" -15 "$(<out)"

refused 2 'maxprocs 0 .*1 to 256' "$BARROW" run --maxprocs 0 true
refused 2 'stack lots' "$BARROW" run --stack lots true
refused 2 'BARROW_FOREIGN' "$BARROW" run --foreign 'long crunch(' true
refused 2 'BARROW_IOTHREADS=lots' env BARROW_IOTHREADS=lots "$BARROW" run true
refused 2 'needs .*COMMAND' "$BARROW" run --
refused 127 'cannot run no-such-program' "$BARROW" run no-such-program
refused 126 'cannot run' "$BARROW" run "$T"

mkdir "moved tree"
cp "$BARROW" "moved tree"
refused 1 'libbarrow.so is neither' "moved tree/barrow" run true
cp "$LIBRARY" "moved tree"
ln -s "moved tree/barrow" link
run_natively ./link run --debug summary "$WORKLOADS/crowd" 10
expect "state in a moved tree" active "$(summary_field state)"

if cc -static -x c -o static - <<<'int main(void) { return 7; }' 2>/dev/null; then
    refused 7 'statically linked' "$BARROW" run ./static
    printf '#!%s\n' "$T/static" >script
    chmod +x script
    refused 7 'statically linked' "$BARROW" run ./script
fi
if ((EUID == 0)) && ! findmnt -no OPTIONS -T . | grep -q nosuid && grep -q 'NoNewPrivs:.0' /proc/self/status; then
    install -o 65534 -m 4755 /bin/true setuid
    refused 0 'is setuid' "$BARROW" run ./setuid
fi
