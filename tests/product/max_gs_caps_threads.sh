#!/bin/bash
# BARROW_MAXGS holds exactly, however many threads race to pass it, and one line says who tried.
# shellcheck source=tests/product/lib.sh
. "$(dirname "$0")/lib.sh"

for cap in 5 300; do
    run_active GOMAXPROCS=4 BARROW_MAXGS=$cap "$PROGRAMS/fill_up" 1000
    expect "threads under a cap of $cap" $cap "$(<out)"
    expect "peak_gs" $cap "$(summary_field peak_gs)"
    sed -i '/^barrow: state=/d' err
    expect_one_line "the cap" "^barrow: reached BARROW_MAXGS=$cap: .* fill_up\+0x.*\"fill_up\".* EAGAIN"
done

run_preloaded BARROW_MAXGS=2000 "$PROGRAMS/fill_up" 1000
expect_between "threads below the cap" 1000 1004 "$(<out)"
expect_silence "a cap that is not reached"
