#!/bin/bash
# Where barrow cannot work, CMake stops and says why.
# shellcheck source=tests/product/lib.sh
. "$(dirname "$0")/../product/lib.sh"

# refused REGEX CMAKE-OPTION...
refused() {
    rm -rf build
    if cmake -S "$SOURCE" -B build -DCMAKE_TRY_COMPILE_TARGET_TYPE=STATIC_LIBRARY "${@:2}" >out 2>err; then
        fail "CMake accepted ${*:2}"
    fi
    expect_match "${*:2}" "$1" "$(tr -s ' \n' ' ' <err)"
    expect "errors from ${*:2}" 1 "$(grep -c 'CMake Error' err)"
}

refused 'needs 64-bit Linux on x86-64, .* Linux on aarch64' \
    -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64
refused 'needs 64-bit Linux on x86-64, .* another processor, with 4-byte pointers' -DCMAKE_C_FLAGS=-m32

mkdir -p another_libc/gnu old_kernel/linux
touch another_libc/gnu/libc-version.h old_kernel/linux/prctl.h
refused 'needs glibc 2.28 or later' -DCMAKE_C_FLAGS="-I$T/another_libc"
refused 'needs the headers of Linux 5.11' -DCMAKE_C_FLAGS="-I$T/old_kernel"
