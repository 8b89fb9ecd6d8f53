#!/bin/bash
# The barrow command has layers of its own, and shares only the public headers and two parsers with
# the library. folders_keep_their_order.sh checks the library.
# shellcheck source=tests/product/lib.sh
. "$(dirname "$0")/../product/lib.sh"

# may_include FOLDER [PREFIX...]: of the project's headers, beside the public ones.
may_include() {
    local allowed
    allowed=$(IFS='|' && echo "barrow(_layout)?\\.h${2:+|}${*:2}")
    [[ -d $SOURCE/$1 ]] || fail "there is no folder $1"
    grep -rnE '^ *# *include *("|<(runtime|interpose|shim|tools|tests)/)' "$SOURCE/$1" >includes || true
    expect "what $1 must not include" "" \
        "$(sed -En '\#include.*\.\./#p; \#include *["<]('"$allowed"')#!p' includes)"
}

may_include include arch/

layers=(system_calls.inc shim/load/settings.h shim/foreign/signature.h)
for layer in base target stacks languages report graph verdict documents monitor recording page top formats launch doctor commands; do
    layers+=("$layer/")
    may_include "tools/barrow/$layer" "${layers[@]}"
done
