#!/bin/bash
# Assembly, registers and the processor's constants are only in its own folders, and the rest
# reaches them only through the headers of arch/.
# shellcheck source=tests/product/lib.sh
. "$(dirname "$0")/../product/lib.sh"

names='__asm__ +volatile|__builtin_ia32|REG_[RE][A-Z0-9]+|X86_64|(\.|->)(r[abcd]x|r[sd]i|r[sbi]p|r[0-9]+)\b'

# strays ROOT
strays() (
    cd "$1" || exit
    {
        find runtime interpose shim -name '*.S'
        grep -rlE "$names" runtime interpose shim
        grep -rl 'include "[a-z]*/arch/[a-z0-9_]*/' runtime interpose shim | grep -v '/arch/'
    } | grep -v '/arch/[^/]*/' | sort -u | xargs
)

expect "files that name the processor" "" "$(strays "$SOURCE" || true)"

mkdir -p wrong/{runtime,interpose,shim}
echo 'registers->rip -= 2;' >wrong/interpose/call.c
touch wrong/shim/entry.S
expect "a register and some assembly" "interpose/call.c shim/entry.S" "$(strays wrong || true)"
