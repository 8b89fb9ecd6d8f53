#include "shim/code/dwarf.h"

#include "interpose/arch/program.h"

void dwarf_skip(struct dwarf *in, uint64_t size) {
    if (in->at > in->end || size > in->end - in->at) in->failed = true;
    if (!in->failed) in->at += size;
}

uint64_t dwarf_fixed(struct dwarf *in, size_t size) {
    uint64_t value = 0;
    uintptr_t from = in->at;
    dwarf_skip(in, size);
    if (!in->failed && !copy_in(&value, from, size)) in->failed = true;
    return in->failed ? 0 : value;
}

static uint64_t read_leb128(struct dwarf *in, bool is_signed) {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint64_t byte = dwarf_fixed(in, 1);
        value |= (byte & 0x7f) << shift;
        if (byte & 0x80) continue;
        if (is_signed && byte & 0x40 && shift + 7 < 64) value |= UINT64_MAX << (shift + 7);
        return in->failed ? 0 : value;
    }
    in->failed = true;
    return 0;
}

uint64_t dwarf_unsigned(struct dwarf *in) { return read_leb128(in, false); }
int64_t dwarf_signed(struct dwarf *in) { return (int64_t)read_leb128(in, true); }

static uint64_t read_in_format(struct dwarf *in, uint8_t format) {
    enum { ADDRESS, ULEB128, UDATA2, UDATA4, UDATA8, SLEB128 = 9, SDATA2, SDATA4, SDATA8 };
    switch (format) {
    case ULEB128: return dwarf_unsigned(in);
    case SLEB128: return dwarf_signed(in);
    case UDATA2: return dwarf_fixed(in, 2);
    case SDATA2: return (int16_t)dwarf_fixed(in, 2);
    case UDATA4: return dwarf_fixed(in, 4);
    case SDATA4: return (int32_t)dwarf_fixed(in, 4);
    case ADDRESS:
    case UDATA8:
    case SDATA8: return dwarf_fixed(in, 8);
    default: in->failed = true; return 0;
    }
}

uintptr_t dwarf_pointer(struct dwarf *in, uint8_t encoding) {
    uint8_t base = encoding & ~DWARF_FORMAT_BITS;
    if (base && base != DWARF_FROM_HERE) in->failed = true;
    uintptr_t here = in->at;
    uint64_t value = read_in_format(in, encoding & DWARF_FORMAT_BITS);
    return in->failed ? 0 : value + (base ? here : 0);
}
