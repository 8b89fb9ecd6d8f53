#!/bin/bash
# The reader of a target's memory survives a short, seeded run of libFuzzer.
# For a longer one: RUNS=10000000 BUILD=build tests/command/fuzz.sh
# shellcheck source=tests/command/lib.sh
. "$(dirname "$0")/lib.sh"
[[ -x $BUILD/tests/command/fuzz_layout ]] || skip "the fuzzers need clang and libclang-rt-dev"

mkdir layout
python3 - <<'END'
import struct
chunk = struct.pack("<QQIII4x", 8, 0, 24, 288, 2)
g = bytearray(288)
g[188] = 4  # waiting
g[264:272] = struct.pack("<Q", 16)  # its first coroutine
open("layout/two_gs", "wb").write(chunk + g + g)
open("layout/header", "wb").write(b"!barrow\n\2\0\0\0" + bytes(100))
END
LIMIT=0 run_natively "$BUILD/tests/command/fuzz_layout" -seed=1 -runs="${RUNS:-10000}" \
    -max_len=1024 layout
