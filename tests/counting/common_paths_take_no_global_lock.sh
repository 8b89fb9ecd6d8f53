#!/bin/bash
# Switching, sleeping, waiting for a socket, and starting and ending a thread take next to no lock
# that all Ps share, however many Ps there are. This counts; it does not measure speed.
# shellcheck source=tests/product/lib.sh
. "$(dirname "$0")/../product/lib.sh"

LIBRARY=$BUILD/libbarrow-counting.so
for procs in 2 64; do
    for kind in switch sleep socket thread; do
        run_active GOMAXPROCS=$procs "$WORKLOADS/apart" $kind 128 2000
        locks=$(sed -n 's/.*global_locks=\([0-9]*\).*/\1/p' err)
        expect_between "global locks in $(<out) times $kind, with $procs Ps" 1 $(($(<out) / 10)) "$locks"
    done
done
