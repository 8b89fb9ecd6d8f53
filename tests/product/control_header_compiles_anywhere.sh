#!/bin/bash
# barrow.h compiles cleanly in old and new C and C++, and needs no link flag.
# shellcheck source=tests/product/lib.sh
. "$(dirname "$0")/lib.sh"

need cc
need c++
cat >use.c <<'END'
#include <barrow.h>
int main(void) {
    struct barrow_stats stats;
    return barrow_active() + barrow_stats(&stats, sizeof stats);
}
END
for compiler in "cc -std=c89" "cc -std=c11" "c++ -x c++ -std=c++98" "c++ -x c++ -std=c++20"; do
    # shellcheck disable=SC2086 # the compiler and its options
    run_natively $compiler -pedantic -Wall -Wextra -Wshadow -Werror -I"$SOURCE/include" use.c -o use
    run_natively ./use
done
