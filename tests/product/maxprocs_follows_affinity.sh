#!/bin/bash
# Without a setting there is one P for each CPU that the process may use.
# shellcheck source=tests/product/lib.sh
. "$(dirname "$0")/lib.sh"

need taskset
cpus=()
IFS=, read -ra ranges < <(awk '$1 == "Cpus_allowed_list:" { print $2 }' /proc/self/status)
for range in "${ranges[@]}"; do mapfile -t -O ${#cpus[@]} cpus < <(seq "${range%-*}" "${range#*-}"); done

run_active taskset -c "${cpus[0]}" "$PROGRAMS/control" maxprocs
expect "Ps on one CPU" "1 ok" "$(<out)"
run_active GOMAXPROCS=3 taskset -c "${cpus[0]}" "$PROGRAMS/control" maxprocs
expect "Ps with GOMAXPROCS=3 on one CPU" "3 ok" "$(<out)"

# A cgroup's quota may allow fewer than the mask does.
run_active "$PROGRAMS/control" maxprocs
read -r unrestricted _ <out
expect_between "Ps by default" 1 ${#cpus[@]} "$unrestricted"
if ((unrestricted > 1)); then
    run_active taskset -c "${cpus[0]},${cpus[1]}" "$PROGRAMS/control" maxprocs
    expect "Ps on two CPUs" "2 ok" "$(<out)"
fi

# The default follows a change of the mask, and a number that was asked for does not.
((unrestricted > 1)) || exit 0
last_line_has() { tail -n 1 "$1" | grep -q " gomaxprocs=$2 "; }
start_preloaded GOMAXPROCS=2 BARROW_LOG=fixed BARROW_DEBUG=schedtrace=50 "$PROGRAMS/gather" 1 never
fixed=$SERVER
start_preloaded BARROW_LOG=free BARROW_DEBUG=schedtrace=50 "$PROGRAMS/gather" 1 never
eventually "both to start" test -s fixed -a -s free
taskset -apc "${cpus[0]}" "$fixed" >out
taskset -apc "${cpus[0]}" "$SERVER" >out
eventually "one P" last_line_has free 1
taskset -apc "${cpus[0]},${cpus[1]}" "$SERVER" >out
eventually "two Ps again" last_line_has free 2
last_line_has fixed 2 || fail "GOMAXPROCS=2 gave way to the mask"
