#!/bin/bash
# A wrong setting gives one line naming the variable, and the program runs on barrow anyway.
# shellcheck source=tests/product/lib.sh
. "$(dirname "$0")/lib.sh"

# refused VARIABLE VALUE...
refused() {
    local value
    for value in "${@:2}"; do
        run_preloaded "$1=$value" "$PROGRAMS/gather" 400
        expect_one_line "$1=$value" "^barrow: .*$1"
        expect_between "kernel threads with $1=$value" 1 399 "$(<out)"
    done
}

huge=99999999999999999999999
refused GOMAXPROCS lots 0 -1 257 2x 1.5 "1 2" $huge $'1\n2' "$(printf 'x%.0s' {1..5000})"
refused BARROW_MAXPROCS lots 0 -1 257 $huge
refused BARROW_MAXTHREADS lots 0 -5 $huge
refused BARROW_IOTHREADS lots 0 -5 10001 $huge
refused BARROW_STACK big 64q k -64k 1 $huge ${huge:5}g
refused BARROW_COROUTINES sometimes yields
refused BARROW_DEBUG sumary schedtrace=soon schedtrace=-1 seed=x
refused BARROW_FOREIGN 'long crunch(' 'crunch'

run_preloaded GOMAXPROCS=lots BARROW_STACK=big "$PROGRAMS/gather" 1
expect "lines for two wrong settings" 2 "$(wc -l <err)"
expect "lines naming GOMAXPROCS" 1 "$(grep -c GOMAXPROCS err)"
expect "lines naming BARROW_STACK" 1 "$(grep -c BARROW_STACK err)"

run_natively "$PROGRAMS/stack_size"
default_size=$(<out)
run_preloaded BARROW_STACK=big "$PROGRAMS/stack_size"
expect "stack size after a wrong setting" "$default_size" "$(<out)"
