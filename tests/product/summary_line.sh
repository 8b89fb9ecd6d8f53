#!/bin/bash
# BARROW_DEBUG=summary gives one line from each process that had threads, however it leaves.
# shellcheck source=tests/product/lib.sh
. "$(dirname "$0")/lib.sh"

shape='^barrow: state=active'
for field in gs peak_gs peak_threads handoffs preemptions traps patched; do
    shape+=" $field=[0-9]+"
done
shape+='( [a-z_]+=[^ ]+)*$'

run_active GOMAXPROCS=2 "$PROGRAMS/gather" 100
expect_one_line "the summary" "$shape"
expect gs 101 "$(summary_field gs)"
expect peak_gs 101 "$(summary_field peak_gs)"
expect_between peak_threads "$(<out)" 16 "$(summary_field peak_threads)"

run_active "$WORKLOADS/spawn" 1000 1
expect "gs, one after another" 1001 "$(summary_field gs)"
expect_between "peak_gs, one after another" 2 10 "$(summary_field peak_gs)"

# Patched sites stop trapping; unpatched ones trap on every call.
run_active "$WORKLOADS/calls" getppid 5000
expect_between "traps when patching" 0 1000 "$(summary_field traps)"
expect_between "patched sites" 1 10000 "$(summary_field patched)"
run_active BARROW_DEBUG=summary,nopatch "$WORKLOADS/calls" getppid 5000
expect_between "traps with nopatch" 5000 10000 "$(summary_field traps)"
expect "patched sites with nopatch" 0 "$(summary_field patched)"

for way in exit _exit exec fork; do
    run_active "$PROGRAMS/leave" "$way"
    expect_one_line "the summary after $way" "$shape"
done
