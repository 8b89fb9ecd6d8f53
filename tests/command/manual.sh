#!/bin/bash
# Help, the manual page and bash completion all know every command and flag.
# shellcheck source=tests/command/lib.sh
. "$(dirname "$0")/lib.sh"

page=$(sed 's/\\-/-/g' "$SOURCE/man/barrow.1")
# shellcheck source=tools/completion/barrow.bash
. "$SOURCE/tools/completion/barrow.bash"
completions() {
    COMP_WORDS=("$BARROW" "$@") COMP_CWORD=$# COMPREPLY=()
    _barrow
    echo " ${COMPREPLY[*]} "
}

barrow --help
commands=$(sed -n '/^Commands:/,/^$/ s/^  \([a-z]*\) .*/\1/p' out)
expect "commands" 11 "$(wc -w <<<"$commands")"
for command in $commands; do
    run_natively "$BARROW" "$command" --help
    shows "Examples: barrow $command"
    expect "lines wider than 80 in $command's help" "" "$(awk 'length > 80' out)"
    expect_match "completing $command" " $command " "$(completions "${command:0:2}")"
    section=$(sed -n "/^\.Ss $command\$/,/^\.S[sh] /p" <<<"$page")
    [[ $section ]] || fail "barrow(1) has no section on $command"
    flags=$(sed -En '/^Options:/,/^$/ s/^  (-., )?--([a-z]+).*/\2/p' out)
    for flag in $flags; do
        expect_match "completing --$flag" " --$flag " "$(completions "$command" --)"
        [[ $flag == help || $section == *"Fl -$flag"* ]] || fail "barrow(1) lacks $command --$flag"
    done
done
expect "completing a limit" " maxgs= " "$(completions set 1 maxg)"
