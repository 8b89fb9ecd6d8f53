#!/bin/bash
# On a system without apt, install-deps names the packages, and lets the build go ahead.
# shellcheck source=tests/product/lib.sh
. "$(dirname "$0")/../product/lib.sh"

mkdir bin
for tool in dirname fold sed sort tr grep; do ln -s "$(command -v $tool)" bin/; done
run_natively PATH="$T/bin" "$SOURCE/tools/install-deps" build
expect_match "what it says" "has no apt.*cmake.*libzydis-dev" "$(<err)"
