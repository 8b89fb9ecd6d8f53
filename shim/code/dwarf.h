/* Reads DWARF's numbers from the program's memory, which may hold anything or go away. */
#pragma once
#include "runtime/base/base.h"

/* Once a read has failed, every later one gives zero, so callers check only at the end. */
struct dwarf {
    uintptr_t at, end;
    bool failed;
};

enum {
    DWARF_FORMAT_BITS = 0x0f,
    DWARF_FROM_HERE = 0x10,
    DWARF_TABLE_ENCODING = 0x3b, /* four signed bytes, from the start of .eh_frame_hdr */
};

uint64_t dwarf_fixed(struct dwarf *in, size_t size);
uint64_t dwarf_unsigned(struct dwarf *in);
int64_t dwarf_signed(struct dwarf *in);
void dwarf_skip(struct dwarf *in, uint64_t size);

/* In one of .eh_frame's encodings, either absolute or counted from its own place. */
uintptr_t dwarf_pointer(struct dwarf *in, uint8_t encoding);
