#include "shim/arch/x86_64/decode/function.h"

#include "interpose/arch/program.h"
#include "runtime/base/pool.h"
#include "shim/arch/x86_64/patch/site.h"
#include "shim/arch/x86_64/unwind/unwind.h"

enum {
    LARGEST_FUNCTION = 1 << 20, /* decoding that much holds up other traps for tens of ms */
    PREFIX_LOCK = 0xf0,
};

static bool find_entry(const struct module *module, uintptr_t address, struct frame_entry *entry) {
    return eh_frame_find(module->eh_frame_header, address, entry) &&
           range_has(module->code, entry->start) && range_has(module->code, entry->end - 1) &&
           entry->end - entry->start <= LARGEST_FUNCTION;
}

/* glibc's clone ends its entry just before the `syscall`, since the child has no caller. */
static bool find_entry_of_syscall(const struct module *module, uintptr_t address,
                                  struct frame_entry *entry) {
    if (find_entry(module, address, entry)) return true;
    if (!find_entry(module, address - 1, entry)) return false;
    entry->end += SYSCALL_SIZE;
    return true;
}

static void add_neighbour(struct function *function, uintptr_t address) {
    if (function->open) return;
    for (size_t i = 0; i < function->neighbour_count; i++)
        if (range_has(function->neighbours[i], address)) return;
    struct frame_entry entry;
    if (function->neighbour_count == MOST_NEIGHBOURS ||
        !find_entry(function->module, address, &entry))
        function->open = true;
    else
        function->neighbours[function->neighbour_count++] =
            (struct address_range){entry.start, entry.end - entry.start};
}

/* An address that is merely taken counts too: something may jump to it. */
static bool mark_landing(struct function *function, uintptr_t target) {
    if (target - function->start >= function->size) return false;
    function->marks[target - function->start] |= MARK_LANDING;
    return true;
}

/* A breakpoint may be a debugger's, which hides the instruction that is really there. */
static bool decode_at(const uint8_t *code, size_t size, size_t at, struct instruction *found) {
    return instruction_decode(code + at, size - at, found) && found->kind != INSTRUCTION_BREAKPOINT;
}

/* Against speculation, kernels put a breakpoint behind each return in the vDSO. */
static bool is_speculation_stop(const struct function *function, size_t at,
                                enum instruction_kind previous) {
    return function->code[at] == OPCODE_BREAKPOINT &&
           function->module->header == loader_facts.vdso_header &&
           (previous == INSTRUCTION_RETURN || previous == INSTRUCTION_COMPUTED_JUMP);
}

static bool mark_instructions(struct function *function) {
    struct instruction found = {.kind = INSTRUCTION_FIXED};
    for (size_t at = 0; at < function->size; at += found.size) {
        /* It gets no mark, so if a branch lands on it after all, the landings will not agree. */
        if (is_speculation_stop(function, at, found.kind)) {
            found = (struct instruction){.kind = INSTRUCTION_BREAKPOINT, .size = 1};
            continue;
        }
        if (!decode_at(function->code, function->size, at, &found)) return false;
        function->marks[at] |= MARK_START | (found.kind == INSTRUCTION_SYSCALL ? MARK_SYSCALL : 0);
        if (found.kind == INSTRUCTION_COMPUTED_JUMP) function->open = true;
        uintptr_t target = function->start + at + found.size + found.distance;
        if (found.distance_size && !mark_landing(function, target) &&
            found.kind == INSTRUCTION_BRANCH)
            add_neighbour(function, target);
    }
    return true;
}

/* A landing inside an instruction shows that data was taken for code. But glibc does jump over
 * `lock` prefixes. */
static bool landings_agree(const struct function *function) {
    for (size_t at = 1; at < function->size; at++)
        if (function->marks[at] == MARK_LANDING &&
            !(function->marks[at - 1] & MARK_START && function->code[at - 1] == PREFIX_LOCK))
            return false;
    return true;
}

bool function_read(struct function *function, const struct module *module, uintptr_t address) {
    struct frame_entry entry;
    if (!find_entry_of_syscall(module, address, &entry)) return false;
    size_t size = entry.end - entry.start;
    uint8_t *memory = memory_take(2 * size);
    if (!memory) return false;
    /* A cold part is entered all over, from a function that it need never jump back to. */
    *function = (struct function){.module = module,
                                  .start = entry.start,
                                  .size = size,
                                  .code = memory,
                                  .marks = memset(memory + size, 0, size),
                                  .open = !unwind_starts_function(&entry)};
    if (sites_read_original(function->code, entry.start, size) && mark_instructions(function) &&
        landings_agree(function))
        return true;
    function_release(function);
    return false;
}

void function_release(struct function *function) {
    memory_give(function->code, 2 * function->size);
}

static bool mark_landings_from(struct function *function, struct address_range neighbour,
                               const uint8_t *code) {
    bool comes_back = false, computes = false;
    struct instruction found;
    for (size_t at = 0; at < neighbour.size; at += found.size) {
        if (!decode_at(code, neighbour.size, at, &found)) return false;
        computes |= found.kind == INSTRUCTION_COMPUTED_JUMP;
        uintptr_t target = neighbour.start + at + found.size + found.distance;
        if (found.distance_size && mark_landing(function, target))
            comes_back |= target != function->start;
    }
    return !(comes_back && computes);
}

bool function_find_all_landings(struct function *function) {
    while (!function->open && function->neighbours_read < function->neighbour_count) {
        struct address_range neighbour = function->neighbours[function->neighbours_read++];
        uint8_t *code = memory_take(neighbour.size);
        function->open = !code || !sites_read_original(code, neighbour.start, neighbour.size) ||
                         !mark_landings_from(function, neighbour, code);
        if (code) memory_give(code, neighbour.size);
    }
    return !function->open;
}

struct instruction function_instruction(const struct function *function, size_t offset) {
    ASSERT(function->marks[offset] & MARK_START);
    struct instruction found = {.size = 1};
    instruction_decode(function->code + offset, function->size - offset, &found);
    return found;
}
