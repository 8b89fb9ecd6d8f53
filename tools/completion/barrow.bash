# shellcheck shell=bash
# Bash completion for barrow(1). Commands and flags come from the command's own help.

_barrow_offer() { mapfile -t COMPREPLY < <(compgen "$@"); }

_barrow_pids() {
    local path
    case $1 in
    why | dump | stat | top | watch | doctor) for path in /proc/[0-9]*; do [[ ! -r $path/fd ]] || echo "${path#/proc/}"; done ;;
    *) "${COMP_WORDS[0]}" ps 2>/dev/null | awk '$2 == "active" { print $1 }' ;;
    esac
}

# Sets `operand` to the index of the first word that is neither a flag nor a flag's value.
_barrow_skip_flags() {
    local word
    for ((operand = 2; operand < COMP_CWORD; operand++)); do
        word=${COMP_WORDS[operand]}
        [[ $word == -* ]] || return 0
        if [[ $word == -- ]]; then
            operand=$((operand + 1))
            return 0
        fi
        if [[ ${COMP_WORDS[operand + 1]} == = ]]; then operand=$((operand + 1)); fi
        if [[ $1 == *"$word "[A-Z]* ]]; then operand=$((operand + 1)); fi
    done
}

_barrow() {
    local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]}
    local command=${COMP_WORDS[1]} help operand
    COMPREPLY=()
    if ((COMP_CWORD == 1)); then
        help=$("${COMP_WORDS[0]}" --help 2>/dev/null | sed -n '/^Commands:/,/^$/ s/^  \([a-z]*\) .*/\1/p')
        _barrow_offer -W "$help --help --version" -- "$current"
        return 0
    fi
    help=$("${COMP_WORDS[0]}" "$command" --help 2>/dev/null | sed -n '/^Options:/,/^$/p')

    if [[ $command == run ]]; then
        _barrow_skip_flags "$help"
        if ((operand < COMP_CWORD)) || [[ $operand == "$COMP_CWORD" && $current != -* ]]; then
            if declare -F _command_offset >/dev/null; then
                _command_offset "$operand"
            elif ((operand == COMP_CWORD)); then
                _barrow_offer -c -- "$current"
            fi
            return 0
        fi
    fi
    case $previous in
    --coroutines) _barrow_offer -W "block yield" -- "$current" ;;
    --debug) _barrow_offer -W "summary schedtrace= scheddetail schedtime nopatch seed=" -- "$current" ;;
    --log | --pprof | --root | --output | -o) ;; # bash offers files
    *)
        if [[ $current == -* ]]; then
            _barrow_offer -W "$(grep -oE -- '--[a-z]+' <<<"$help")" -- "$current"
        elif [[ $command == set ]] && ((COMP_CWORD > 2)); then
            _barrow_offer -W "maxprocs= maxthreads= maxgs= iothreads=" -- "$current"
            compopt -o nospace 2>/dev/null || true
        elif [[ $command =~ ^(why|dump|stat|top|set|watch|trace|doctor)$ ]]; then
            _barrow_offer -W "$(_barrow_pids "$command")" -- "$current"
        fi
        ;;
    esac
}

complete -o default -F _barrow barrow
