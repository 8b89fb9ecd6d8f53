/* Any bytes are an .eh_frame_hdr and what follows it. Reading them ends, finds only an entry that
 * covers the address, and touches the input only through program_copy. */
#include "interpose/arch/program.h"
#include "shim/arch/x86_64/unwind/unwind.h"
#include "tests/fuzz/fuzz.h"

/* The input seems to lie here, where a direct read would fault. */
#define HEADER 0x7e0000000000UL

enum { MOST_ROWS = 8, FIRST_ROW = 12, ROW_SIZE = 8 };

static const uint8_t *input;
static size_t input_size;

struct program_word program_read_word(uintptr_t from) {
    struct program_word word = {0};
    word.error = program_copy(&word.value, (const void *)from, sizeof word.value);
    return word;
}

long program_copy(void *to, const void *from, size_t size) {
    size_t offset = (uintptr_t)from - HEADER;
    if (offset > input_size || size > input_size - offset) return -EFAULT;
    memcpy(to, input + offset, size);
    return 0;
}

static void unwind_from(const struct frame_entry *entry, uintptr_t address) {
    uint64_t registers[UNWIND_REGISTERS];
    for (size_t i = 0; i < UNWIND_REGISTERS; i++) registers[i] = HEADER + 4 * i;
    if (unwind_step(entry, address, registers)) REQUIRE(registers[UNWIND_PC]);
}

static void look_up(uintptr_t address) {
    struct frame_entry entry;
    if (!eh_frame_find(HEADER, address, &entry)) return;
    REQUIRE(entry.start <= address && address < entry.end);
    REQUIRE(!entry.common_rules.failed && !entry.own_rules.failed);
    unwind_starts_function(&entry);
    unwind_from(&entry, address);
    unwind_from(&entry, entry.end - 1);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    input = data;
    input_size = size;
    int32_t start = 0;
    for (size_t row = 0; row < MOST_ROWS; row++) {
        look_up(HEADER + start);
        if (!copy_in(&start, HEADER + FIRST_ROW + row * ROW_SIZE, sizeof start)) break;
    }
    return 0;
}
