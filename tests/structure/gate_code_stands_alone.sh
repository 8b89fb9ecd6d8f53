#!/bin/bash
# Code behind the gate interrupts libc and runs with the program's FS base and vector registers.
# So it calls no libc, touches no TLS, and uses no vector or x87 register.
# shellcheck source=tests/product/lib.sh
. "$(dirname "$0")/../product/lib.sh"
mapfile -t objects <"$BUILD/tests/structure/gate_objects"

from_outside=(
    _GLOBAL_OFFSET_TABLE_ __ehdr_start __etext           # the linker's
    __start_barrow_per_process __stop_barrow_per_process # likewise
    loader_facts                                         # data only
    patch_site                                           # called where the kernel has saved all
)

symbols() { nm --format=just-symbols "$@" | sort -u; }

# outside_symbols OBJECT...
outside_symbols() {
    comm -23 <(symbols --undefined-only "$@") <(symbols --defined-only --extern-only "$@") |
        comm -23 - <(printf '%s\n' "${from_outside[@]}" | sort)
}

# objects_using REGEX OBJECT...: by their instructions and relocations.
objects_using() {
    objdump --disassemble --reloc --no-show-raw-insn "${@:2}" |
        awk -v regex="$1" '/file format/ { sub(/.*\//, "", $1); name = $1; next }
                           $0 ~ regex { print name }' | tr -d : | sort -u | xargs
}

tls='%fs:|R_X86_64_.*(TLS|TPOFF)'
vectors='%([xyzt]?mm|k)[0-9]|%st|\t(v?(ld|st)mxcsr|f?x(save|rstor)|vzero|fn?(ld|st)|fi(ld|st))'

expect "symbols from outside the gate's code" "" "$(outside_symbols "${objects[@]}" | xargs)"
expect "objects that touch TLS" "" "$(objects_using "$tls" "${objects[@]}")"
expect "objects that touch vector registers, which only one saves and loads" vectors.c.o \
    "$(objects_using "$vectors" "${objects[@]}")"

# Each check sees its mistake.
need cc
cat >wrong.c <<'END'
int puts(const char *);
__thread double total;
int add(double more) { return (total += more) > 1 && puts("much"); }
END
cc -c wrong.c
expect_match "a call of libc" puts "$(outside_symbols wrong.o)"
expect "a use of TLS" wrong.o "$(objects_using "$tls" wrong.o)"
expect "a use of xmm0" wrong.o "$(objects_using "$vectors" wrong.o)"
