#!/bin/bash
# shim uses interpose, which uses runtime, and never the reverse. The barrow command has layers of
# its own, and shares only the public headers and two parsers with the library.
# shellcheck source=tests/product/lib.sh
. "$(dirname "$0")/../product/lib.sh"
mapfile -t objects <"$BUILD/tests/structure/gate_objects"

# may_include FOLDER [PREFIX...]: of the project's headers, beside the public ones.
may_include() {
    local allowed
    allowed=$(IFS='|' && echo "barrow(_layout)?\\.h${2:+|}${*:2}")
    [[ -d $SOURCE/$1 ]] || fail "there is no folder $1"
    grep -rnE '^ *# *include *("|<(runtime|interpose|shim|tools|tests)/)' "$SOURCE/$1" >includes || true
    expect "what $1 must not include" "" \
        "$(sed -En '\#include.*\.\./#p; \#include *["<]('"$allowed"')#!p' includes)"
}

may_include include
may_include runtime runtime/
may_include interpose runtime/ interpose/
may_include shim runtime/ interpose/ shim/

layers=(system_calls.inc shim/settings.h shim/foreign/signature.h)
for layer in base target stacks languages report verdict documents monitor formats launch commands; do
    layers+=("$layer/")
    may_include "tools/barrow/$layer" "${layers[@]}"
done

# A declaration needs no header, so look at the objects too.
# symbols KIND FOLDER-REGEX
symbols() {
    printf '%s\n' "${objects[@]}" | grep -E "barrow_gate\.dir/(\./)?($2)/" |
        xargs -d '\n' nm --format=just-symbols --extern-only "--$1-only" | sort -u
}

# uses_nothing_of FOLDER FOLDER-REGEX
uses_nothing_of() {
    symbols undefined "$1" >used
    symbols defined "$2" >offered
    expect "what $1 uses of $2" "" "$(comm -12 used offered | xargs)"
}

uses_nothing_of runtime 'interpose|shim'
uses_nothing_of interpose shim
