#!/bin/bash
# Foreign functions are wrapped however they were linked, and whenever they are loaded.
# shellcheck source=tests/product/lib.sh
. "$(dirname "$0")/lib.sh"

need cc
sources=$SOURCE/tests/product/programs/linking
foreign='long plain(long); long indirect(long); long versioned(long)'
# shellcheck disable=SC2016 # the loader's variable
compile() {
    run_natively cc -O1 -D_GNU_SOURCE -I"$SOURCE"/{include,tests/cases} -L. -Wl,-rpath,'$ORIGIN' "$@" \
        -pthread -ldl
}

# build_libraries OPTION...
build_libraries() {
    local mark
    for mark in 0 100; do
        compile -shared -fPIC "$@" -DMARK=$mark "$sources/definer.c" -o libdefiner$mark.so \
            -Wl,--version-script="$sources/definer.map"
        compile -shared -fPIC "$@" "$sources/caller.c" -ldefiner$mark -o libcaller$mark.so
    done
}

# run_wrapped PROGRAM
run_wrapped() {
    run_active BARROW_FOREIGN="$foreign" "./$1"
    expect_one_line "$1" '^barrow: state='
}

compile "$sources/loader.c" -o loader
# The last is how older linkers lay a library out, with symbols and code on one page.
for options in -Wl,-z,lazy "-fno-plt -Wl,-z,now,-z,relro" \
    -Wl,--hash-style=sysv,-z,noseparate-code,-z,norelro; do
    read -ra options <<<"$options"
    build_libraries "${options[@]}"
    run_wrapped loader
    for position in "-fPIE -pie" "-fno-pie -no-pie"; do
        # shellcheck disable=SC2086 # two options
        compile $position "${options[@]}" "$sources"/{linked,caller}.c -ldefiner0 -o linked
        run_wrapped linked
    done
done
