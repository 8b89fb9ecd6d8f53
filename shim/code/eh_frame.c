#include "shim/code/eh_frame.h"

#include "interpose/arch/program.h"

struct common_entry {
    uint8_t pointer_encoding;
    bool augmented;
};

/* Linkers make no record of the 64-bit kind, whose length is all ones here. */
static struct dwarf open_record(uintptr_t address) {
    struct dwarf in = {.at = address, .end = UINTPTR_MAX};
    uint64_t length = dwarf_fixed(&in, 4);
    in.end = in.at + length;
    if (length == UINT32_MAX) in.failed = true;
    return in;
}

static bool read_augmentation(struct dwarf *in, const char *letters, struct common_entry *common) {
    uint64_t size = dwarf_unsigned(in);
    struct dwarf data = *in;
    dwarf_skip(in, size);
    data.end = in->at;
    for (; *letters; letters++) {
        switch (*letters) {
        case 'R': common->pointer_encoding = dwarf_fixed(&data, 1); break;
        case 'P': dwarf_pointer(&data, dwarf_fixed(&data, 1) & DWARF_FORMAT_BITS); break;
        case 'L': dwarf_skip(&data, 1); break;
        case 'S': break;
        default: return false;
        }
    }
    return !data.failed;
}

static bool read_common(uintptr_t address, struct common_entry *common, struct frame_entry *entry) {
    struct dwarf in = open_record(address);
    if (dwarf_fixed(&in, 4) != 0) return false;
    uint64_t version = dwarf_fixed(&in, 1);
    if (version != 1 && version != 3) return false;

    char letters[8];
    for (size_t i = 0; (letters[i] = (char)dwarf_fixed(&in, 1)); i++)
        if (i == sizeof letters - 1) return false;
    entry->code_unit = dwarf_unsigned(&in);
    entry->data_unit = dwarf_signed(&in);
    dwarf_skip(&in, 1); /* the return address's column, which the ABI fixes */

    *common = (struct common_entry){.augmented = letters[0] != '\0'};
    if (common->augmented && (letters[0] != 'z' || !read_augmentation(&in, letters + 1, common)))
        return false;
    entry->common_rules = in;
    return !in.failed;
}

static bool read_entry(uintptr_t address, struct frame_entry *entry) {
    struct dwarf in = open_record(address);
    uintptr_t here = in.at;
    uint64_t back = dwarf_fixed(&in, 4);
    struct common_entry common;
    if (!back || !read_common(here - back, &common, entry)) return false;

    entry->start = dwarf_pointer(&in, common.pointer_encoding);
    entry->end = entry->start + dwarf_pointer(&in, common.pointer_encoding & DWARF_FORMAT_BITS);
    if (common.augmented) dwarf_skip(&in, dwarf_unsigned(&in));
    entry->own_rules = in;
    return !in.failed;
}

bool eh_frame_find(uintptr_t header, uintptr_t address, struct frame_entry *entry) {
    struct dwarf in = {.at = header, .end = UINTPTR_MAX};
    if (!header || dwarf_fixed(&in, 1) != 1) return false;
    uint8_t section_encoding = dwarf_fixed(&in, 1);
    uint8_t count_encoding = dwarf_fixed(&in, 1);
    if (dwarf_fixed(&in, 1) != DWARF_TABLE_ENCODING) return false;
    dwarf_pointer(&in, section_encoding);
    uint64_t low = 0, high = dwarf_pointer(&in, count_encoding);

    uintptr_t found = 0;
    while (low < high) {
        uint64_t middle = low + (high - low) / 2;
        struct {
            int32_t start, entry;
        } row;
        if (!copy_in(&row, in.at + middle * sizeof row, sizeof row)) return false;
        if (header + row.start <= address) {
            found = header + row.entry;
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return found && read_entry(found, entry) && entry->start <= address && address < entry->end;
}
