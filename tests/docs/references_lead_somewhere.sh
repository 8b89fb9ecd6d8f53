#!/bin/bash
# Every relative link in the guides, and every file of the project that they name, exists.
# shellcheck source=tests/product/lib.sh
. "$(dirname "$0")/../product/lib.sh"

# matches REGEX FILE
matches() { grep -oP "$@" | sort -u || true; }

folders='cmake|docs|include|interpose|man|runtime|shim|tests|tools'
missing=()
for page in "$SOURCE"/{README.md,docs/*.md}; do
    for link in $(matches '\]\(\K(?!\w+:)[^)#]+' "$page"); do
        [[ -e ${page%/*}/$link ]] || missing+=("${page##*/}:$link")
    done
    # NAME in capitals is for the reader to fill in.
    for path in $(matches "(?<![\\w/.-])($folders)/[a-z0-9_/.*-]*[a-z0-9/*](\\.S)?(?![\\w{])" "$page" | tr '*' '?'); do
        compgen -G "$SOURCE/${path//\?/*}" >/dev/null || missing+=("${page##*/}:$path")
    done
done
expect "what is missing" "" "${missing[*]}"
