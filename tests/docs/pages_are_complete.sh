#!/bin/bash
# The manual pages are well formed, and have an entry for every setting, summary field, function,
# statistic and kind of verdict.
# shellcheck source=tests/product/lib.sh
. "$(dirname "$0")/../product/lib.sh"

# has_entry SECTION MACROS-REGEX WORD...
has_entry() {
    local word
    (($# > 2)) || fail "found nothing to look for after $2"
    for word in "${@:3}"; do
        grep -E "^\.$2 " "$SOURCE/man/barrow.$1" >entries
        grep -qw -- "$word" entries || fail "barrow($1) has no entry for $word"
    done
}

"$BUILD/tests/docs/list_settings" >settings
mapfile -t variables < <(cut -d' ' -f1 settings)
has_entry 7 'It Ev' "${variables[@]}"

mapfile -t words < <(sed -En 's/^BARROW_DEBUG a list of //; T; s/=[A-Z]+//g; s/(,| and) /\n/gp' settings)
has_entry 7 'It Cm' "${words[@]}"

run_active "$PROGRAMS/gather" 1
mapfile -t fields < <(grep -oP '\w+(?==)' err)
has_entry 7 'It Li' "${fields[@]}"

mapfile -t kinds < <(sed -En 's/^\W+kind: //p' "$SOURCE"/tests/scenes/programs/*)
has_entry 1 'It Li' "${kinds[@]}"

header=$SOURCE/include/barrow.h
mapfile -t functions < <(grep -oP '^static .* \Kbarrow_\w*[a-z](?=\()' "$header")
has_entry 3 Nm "${functions[@]}"
has_entry 3 Fn "${functions[@]}"
mapfile -t statistics < <(grep -oP '^ +uint64_t \K\w+' "$header")
has_entry 3 'It Va' "${statistics[@]}"

# Nor does any page name a setting that is gone. The build's options and the headers share the prefix.
cat settings "$SOURCE"/{CMakeLists.txt,include/*.h} | grep -oE 'BARROW_[A-Z_]+' | sort -u >known
grep -rohE 'BARROW_[A-Z_]+' "$SOURCE"/{README.md,docs,man} | sort -u >named
expect "settings that do not exist" "" "$(comm -13 known named | xargs)"

need mandoc
run_natively mandoc -Tlint -Werror "$SOURCE"/man/*.[1-8]
