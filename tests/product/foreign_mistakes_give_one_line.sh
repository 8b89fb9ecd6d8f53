#!/bin/bash
# Each bad signature, and each name never found, gives one line. The other functions are wrapped.
# shellcheck source=tests/product/lib.sh
. "$(dirname "$0")/lib.sh"

good='int swap_errno(int); long call_back(long (*)(long), long)'

# mistake TEXT REGEX
mistake() {
    run_active BARROW_FOREIGN="$1; $good" "$PROGRAMS/foreign_calls" errno
    expect "foreign calls beside $1" 2 "$(summary_field foreign_calls)"
    sed -i '/^barrow: state=/d' err
    expect_one_line "$1" "^barrow: BARROW_FOREIGN: .*$2"
}

mistake 'long crunch(long,' 'crunch.*ends too soon'
mistake 'crunch' 'crunch.*not a declaration'
mistake 'int printf(const char *, ...)' 'printf.*variadic'
mistake 'long crunch(struct pair)' 'crunch.*struct pair'
mistake $'long crunch(\r\n\tamount_t amount)' 'crunch.*amount_t'
mistake 'int _setjmp(void *)' '_setjmp.*returns twice'
mistake 'void *dlopen(const char *, int)' 'dlopen.*who calls it'
mistake 'int swap_errno(int); int swap_errno(double)' 'swap_errno.*conflicts'
mistake 'void nowhere(void)' 'never found nowhere'
mistake 'void environ(void)' 'never found environ'
mistake "void $(printf 'x%.0s' {1..5000})(void)" 'never found x+\.\.\.'

# One line, however the program ends and however many children it has.
for scene in _exit fork; do
    run_preloaded BARROW_FOREIGN="void nowhere(void); long crunch(long, double); $good" \
        "$PROGRAMS/foreign_calls" $scene
    expect_one_line "$scene" 'never found nowhere'
done

# Shells and helpers inherit the setting.
run_preloaded BARROW_FOREIGN='void nowhere(void); long crunch(' true
expect_silence "a program without threads"
