#include "graph/mentions.h"

#include <stdlib.h>
#include <string.h>

/* A lock on the heap is usually a field, and what points at it points at its structure. */
enum { FIELD_REACH = 160, MOST_CODE = 8192, MOST_FRAMES = 12, MOST_STACK = 16 << 10 };

static bool points_at(uint64_t pointer, uint64_t address, uint64_t reach) {
    return address - pointer <= reach;
}

/* Whether `place` is a variable that holds a pointer to the structure. */
static bool holds_pointer(const struct modules *modules, uint64_t place, uint64_t address) {
    uint64_t pointer = 0;
    const struct module *module = place % sizeof pointer ? NULL : module_at(modules, place);
    if (!module || module_is_off_limits(module)) return false;
    process_read_some(modules->process, place, &pointer, sizeof pointer);
    return points_at(pointer, address, FIELD_REACH);
}

/* Instructions are not decoded: four bytes that happen to lead to the variable are too rare to
 * matter. */
static bool code_mentions(const struct modules *modules, uint64_t place, uint64_t start,
                          uint64_t end) {
    uint8_t code[MOST_CODE];
    struct code_range function = unwind_function_at(modules, place);
    uint64_t from = place - function.start > MOST_CODE / 2 ? place - MOST_CODE / 2 : function.start;
    if (!function.start || function.end <= from) return false;
    size_t size =
        process_read_some(modules->process, from, code,
                          function.end - from < MOST_CODE ? function.end - from : MOST_CODE);
    for (size_t i = 0; i + sizeof(int32_t) <= size; i++) {
        int32_t field;
        memcpy(&field, code + i, sizeof field);
        uint64_t relative = from + i + sizeof field + (uint64_t)(int64_t)field;
        if (points_at(relative, end, end - start) || points_at((uint32_t)field, end, end - start) ||
            holds_pointer(modules, relative, end))
            return true;
    }
    return false;
}

static bool frames_mention(const struct modules *modules, const struct trace *trace,
                           uint64_t address) {
    static struct map known;
    static const bool answers[] = {false, true};
    struct map_entry *entry =
        map_insert(&known, (uint64_t[]){(uintptr_t)trace, address}, 2 * sizeof address);
    if (entry->value) return *(const bool *)entry->value;
    /* The variable's own start bounds the reach, so that its neighbours are not taken for it. */
    const char *offset = strrchr(symbols_variable(modules, address), '+');
    uint64_t start = address - (offset ? strtoull(offset + 1, NULL, 10) : 0);
    bool found = false;
    for (size_t i = 0, own = 0; i < trace->depth && own < MOST_FRAMES && !found; i++) {
        const struct module *module = module_at(modules, trace->addresses[i]);
        if (!module || module_is_system(module) || module_is_off_limits(module)) continue;
        own++;
        found = code_mentions(modules, trace->addresses[i], start, address);
    }
    entry->value = (void *)&answers[found];
    return found;
}

static bool stack_mentions(const struct process *process, const struct thread *thread,
                           uint64_t address) {
    static uint64_t words[MOST_STACK / sizeof(uint64_t)];
    size_t size = thread->trace->heights[thread->trace->depth - 1];
    size = process_read_some(process, thread->stack_pointer, words,
                             size < sizeof words ? size : sizeof words);
    for (size_t i = 0; i < size / sizeof *words; i++)
        if (points_at(words[i], address, FIELD_REACH)) return true;
    return false;
}

bool thread_mentions(const struct snapshot *snapshot, const struct thread *thread,
                     uint64_t address) {
    if (!thread->trace || thread->trace->depth == 0) return false;
    return frames_mention(&snapshot->modules, thread->trace, address) ||
           (!module_at(&snapshot->modules, address) &&
            stack_mentions(&snapshot->process, thread, address));
}

enum { CALL = 0xe8, CALL_SIZE = 5 };

/* What the instruction at `place`, of which `code` is a copy, calls directly; or 0. */
static uint64_t callee_at(const uint8_t *code, uint64_t place) {
    int32_t distance;
    memcpy(&distance, code + 1, sizeof distance);
    return code[0] == CALL ? place + CALL_SIZE + (uint64_t)(int64_t)distance : 0;
}

bool thread_is_below_its_idle_wait(const struct snapshot *snapshot, const struct thread *thread) {
    enum { LEAST_DEPTH = 3 }; /* the worker, its task, and that task's wait */
    const struct modules *modules = &snapshot->modules;
    uint64_t innermost = 0, outermost = 0;
    size_t depth = 0;
    for (size_t i = 0; thread->trace && i < thread->trace->depth && !thread->language.language;
         i++) {
        const struct module *module = module_at(modules, thread->trace->addresses[i]);
        if (!module || module_is_system(module) || module_is_off_limits(module)) continue;
        outermost = thread->trace->addresses[i];
        innermost = innermost ?: outermost + 1 - CALL_SIZE;
        depth++;
    }
    uint8_t code[MOST_CODE];
    if (depth < LEAST_DEPTH || !view_code(modules, innermost, code, CALL_SIZE)) return false;
    uint64_t wait = callee_at(code, innermost);
    struct code_range entry = unwind_function_at(modules, outermost);
    size_t size = entry.end - entry.start;
    size = process_read_some(modules->process, entry.start, code,
                             size < sizeof code ? size : sizeof code);
    for (size_t i = 0; wait && i + CALL_SIZE <= size; i++)
        if (callee_at(code + i, entry.start + i) == wait) return true;
    return false;
}
