#!/bin/bash
# Each folder of the library uses only those before it in this list, by includes and by symbols.
# shellcheck source=tests/product/lib.sh
. "$(dirname "$0")/../product/lib.sh"

order=(
    runtime/{arch,base,core,wait,sched,monitor} runtime
    interpose/{arch,task,signal,call,state,memory,futex,fd,proc,file,io,process} interpose
    shim/{code,arch,load,foreign,coroutine,yield,exports}
)
most_parts=16

# Reads lines of "USER USED WHAT", and prints those that point the wrong way. A processor's folder
# counts as arch/, unless it holds that processor's part of another folder.
wrong_edges() {
    awk -v order="${order[*]}" '
        function rank_of(path,   part, count) {
            count = split(path, part, "/")
            if (part[2] == "arch" && count > 4 && (part[1] "/" part[4]) in rank)
                return rank[part[1] "/" part[4]]
            return rank[count == 2 ? part[1] : part[1] "/" part[2]]
        }
        BEGIN { for (i = split(order, folders); i > 0; i--) rank[folders[i]] = i }
        !rank_of($1) || !rank_of($2) || rank_of($1) < rank_of($2)'
}

# include_edges ROOT
include_edges() (
    cd "$1" || exit
    grep -rE '^ *# *include *("|<(runtime|interpose|shim|tools|tests)/)' runtime interpose shim |
        sed -E '/"barrow(_layout)?\.h"/d; s/:[^"<]*["<]([^">]*).*/ \1/; s#\S*\.\./#outside/#'
)

# symbol_edges OBJECT...: a declaration needs no header. A call of libc is none, even if barrow wraps it.
symbol_edges() {
    nm --print-file-name --extern-only "$@" | sed -E 's#^.*\.dir/(\./)?([^:]*):[0-9a-f ]*#\2 #' |
        awk '$3 ~ /^(pthread_.*|prctl|syscall)$/ { next }
             $2 == "U" { used[$1 " " $3] } $2 != "U" { home[$3] = $1 }
             END { for (use in used) { split(use, f); if (f[2] in home) print f[1], home[f[2]], f[2] } }'
}

mapfile -t objects < <(sort -u "$BUILD"/tests/structure/{gate,ordinary}_objects)
symbol_edges "${objects[@]}" >edges
expect_match "an edge that must be there" "shim/\S* interpose/dispatch.c.o interpose_call" "$(<edges)"
expect "symbols used from a higher folder" "" "$(wrong_edges <edges)"
expect "headers included from a higher folder" "" "$(include_edges "$SOURCE" | wrong_edges)"

for folder in "${order[@]}"; do
    header=$SOURCE/$folder/${folder##*/}.h
    expect_match "the first words of $header" "^/\* $folder: " "$(head -n 1 "$header")"
done
while read -r folder; do
    parts=$(find "$folder" -maxdepth 1 -name '*.[chS]' | sed 's/\.[chS]$//' | sort -u | wc -l)
    ((parts <= most_parts)) || fail "$folder has $parts parts; split it by subject"
done < <(find "$SOURCE"/{runtime,interpose,shim} -type d)

# Each check sees its mistake.
need cc
mkdir -p wrong.dir/{runtime/{base,core},interpose,shim}
echo 'int higher(void) { return 0; }' >wrong.dir/runtime/core/high.c
printf '#if 0\n#include "runtime/core/high.h"\n#endif\n' >wrong.dir/runtime/base/low.c
echo 'int higher(void); int lower(void) { return higher(); }' >>wrong.dir/runtime/base/low.c
for source in wrong.dir/runtime/*/*.c; do cc -c "$source" -o "$source.o"; done
expect "a wrong include" "runtime/base/low.c runtime/core/high.h" \
    "$(include_edges wrong.dir | wrong_edges)"
expect "a wrong call" "runtime/base/low.c.o runtime/core/high.c.o higher" \
    "$(symbol_edges "$PWD"/wrong.dir/runtime/*/*.o | wrong_edges)"
