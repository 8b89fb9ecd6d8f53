#!/bin/bash
# A seccomp filter that a program lives with never kills or fails it for a call of barrow's own.
# shellcheck source=tests/product/lib.sh
. "$(dirname "$0")/lib.sh"
need cc
table=$SOURCE/shim/load/own_calls.def

# Reads names of calls, and prints "NAME NUMBER".
numbered() {
    sort -u | sed 's/.*/"&" SYS_&/' |
        cc -E -P -I"$SOURCE" -include interpose/arch/x86_64/numbers.h - | tr -d '"' | grep '[0-9]$'
}
in_table() { sed -En "s/^[A-Z]+\((\".*\", )?($1), ([a-z0-9_]+).*/\3/p" "$table" | sort -u; }

mapfile -t calls < <(in_table '[A-Z]+' | numbered)
expect_between "calls in the table" 50 200 ${#calls[@]}

# These are made only in place of the program's own call, or where there is no filter.
untabled='clock_getres connect io_uring_enter keyctl ptrace seccomp timer_create'
expect "calls that the table lacks" "" "$(grep -rhoE '\bsys\(SYS_[a-z0-9_]+' "$SOURCE"/{runtime,interpose,shim} |
    sed 's/.*SYS_//' | sort -u | comm -23 - <(in_table '[A-Z]+') | comm -23 - <(xargs -n 1 <<<"$untabled") | xargs)"

# survives WHEN VERDICT NUMBER...
survives() {
    (LD_PRELOAD=$LIBRARY BARROW_DEBUG=summary timeout -s KILL 10 "$PROGRAMS/under_filter" "$@" || exit) >out 2>err
}
fails_natively() { ! (timeout -s KILL 1 "$PROGRAMS/under_filter" "$@" || exit) &>/dev/null; }

program_needs=()
for call in "${calls[@]}"; do
    if fails_natively exec kill "${call#* }"; then
        program_needs+=("${call% *}")
        continue
    fi
    for how in {exec,first,all,own}" kill" "exec refuse"; do
        # shellcheck disable=SC2086 # two words
        survives $how "${call#* }" || fail "$how, of ${call% *}: the program did not survive"
    done
done

# A call that fails for its harmless arguments is not taken for one that is refused.
run_active GOMAXPROCS=2 "$PROGRAMS/under_filter" run "$PROGRAMS/everyday" 64
expect_between "kernel threads for 64 readers, under a filter that allows all" 3 24 "$(summary_field peak_threads)"

# Without all that it only prefers, barrow still runs.
mapfile -t preferred < <(in_table PREFERRED | grep -vxFf <(printf '%s\n' "${program_needs[@]}") |
    numbered | cut -d ' ' -f 2)
for when in exec first raw all own; do
    for verdict in kill trap refuse; do
        survives $when $verdict "${preferred[@]}" || fail "$when $verdict: the program did not survive"
        expect "$when $verdict: the state" active "$(summary_field state)"
    done
done

survives exec kill "$(numbered <<<membarrier | cut -d ' ' -f 2)"
expect_match "without a call that it needs" "kernel threads: .*seccomp filter refuses membarrier" "$(<err)"
