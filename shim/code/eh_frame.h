/* Finds a function in a module's unwind tables, which even a stripped module keeps. */
#pragma once
#include "shim/code/dwarf.h"

/* A function, or a part of one that the compiler moved away from the rest. */
struct frame_entry {
    uintptr_t start, end;
    struct dwarf common_rules, own_rules;
    uint64_t code_unit, data_unit;
};

/* `header` is the address of .eh_frame_hdr. False unless an entry covers `address`. */
bool eh_frame_find(uintptr_t header, uintptr_t address, struct frame_entry *entry);
