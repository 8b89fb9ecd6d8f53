#!/bin/bash
# Every example that runs barrow, in the guides, the manual pages and --help, works as it is typed.
# The programs that they start are stand-ins, and their absolute paths lead into a scratch folder.
# shellcheck source=tests/command/lib.sh
. "$(dirname "$0")/../command/lib.sh"
need script
need_right_to_attach

stand_ins=(server memcached redis-server mariadbd mariadbd-safe program)
readers=(jq flamegraph.pl go)
utilities=(cat env grep gzip head mv sh sort tail)

# These print the lines of code blocks. In a block with prompts, the other lines are output.
markdown_examples() {
    awk '/^```/ { fenced = !fenced; is_shell = /^```(sh|bash|console)?$/; prompts = 0; next }
         fenced ? !is_shell : !/^    / { if (NF) prompts = 0; next }
         { sub(/^ +/, "") }
         sub(/^\$ /, "") { prompts = continued = 1 }
         !prompts || continued { print; continued = /\\$/ }' "$@"
}

manual_examples() {
    sed -En 's/\\e/\\/g; s/\\-/-/g; s/^\.Dl //p; /^\.Bd -literal/,/^\.Ed/ { /^\.(Bd|Ed)/!p }' "$@"
}

help_examples() {
    local command
    for command in "" $("$BARROW" --help | sed -n '/^Commands:/,/^$/ s/^  \([a-z]*\) .*/\1/p'); do
        "$BARROW" ${command:+"$command"} --help | sed -n '/^Examples:/,$ s/^  //p'
    done
}

assignments="([A-Z_]+=([^ '\"]|'[^']*'|\"[^\"]*\")* +)*"
{
    markdown_examples "$SOURCE"/{README.md,docs/*.md}
    manual_examples "$SOURCE"/man/*.[1-8]
    help_examples
} | sed -E ':more; /\\$/ { N; s/\\\n *//; b more }' |
    grep -E "^$assignments((build/)?barrow |\./server|LD_PRELOAD=)" | awk '!seen[$0]++' >examples
expect_between "examples found" 15 1000 "$(wc -l <examples)"

start_scene active crowd 5
mkdir -p bin work root/usr/lib
printf '#!/bin/sh\nexec "%s" 3\n' "$PROGRAMS/gather" >work/server
printf '#!/bin/sh\necho %s\n' "$PID" >bin/pidof
for name in "${readers[@]}"; do printf '#!/bin/sh\ncat\n' >"bin/$name"; done
chmod +x work/server bin/*
for name in "${stand_ins[@]}"; do ln -s ../work/server "bin/$name"; done
for name in "${utilities[@]}"; do ln -s "$(command -v "$name")" bin/; done
ln -s "$BARROW" bin/
ln -s "$LIBRARY" root/usr/lib/
ln -s "$BUILD" work/build
mkdir -p root/var/lib/barrow
cp -r "$SOURCE/tests/command/samples/version-1" work/flight
chmod -R u+w work/flight
cp -r work/flight root/var/lib/barrow/

# try EXAMPLE
try() {
    local line status=0 patience=30 shell=("$BASH" -o pipefail -c)
    line=$(sed -E "s#([ =>])/#\\1$T/root/#g; s/\\b(PID|1234)\\b/$PID/g" <<<"$1")
    grep -oP "\\Q$T\\E/root/[^ ]*/" <<<"$line" | xargs -r mkdir -p || true
    # These go on until they are stopped.
    if [[ $1 == *"barrow top "* ]]; then shell=("$(command -v script)" /dev/null -qec); fi
    if [[ $1 =~ barrow\ stat\ .*(PID|1234|\))\ [0-9.]+\ *($|#) ]]; then patience=1; fi
    if [[ $1 == *"barrow watch "* ]]; then patience=1; fi

    timeout "$patience" env -C work PATH="$T/bin" LD_LIBRARY_PATH="$BUILD" TERM=xterm SHELL="$BASH" \
        "${shell[@]}" "$line" >out 2>err <<<q || status=$?
    ((status == 0 || (status == 124 && patience == 1))) || fail "status $status from: $1"
    ! grep -qE 'cannot be preloaded|on kernel threads|^barrow: [A-Z_]+=.* is not ' err ||
        fail "a complaint from: $1"
    echo "ran: $1"
}

while read -r example; do try "$example"; done <examples
