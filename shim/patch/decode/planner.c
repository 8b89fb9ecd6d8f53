#include "shim/patch/decode/planner.h"

#include "shim/patch/decode/function.h"

static void note_distance(struct plan *plan, size_t offset, struct instruction instruction) {
    if (instruction.distance_size == sizeof(int32_t))
        plan->relocations |= 1UL << (offset + instruction.distance_at);
    if (instruction.distance_size == 1) plan->ends_in_short_branch = true;
}

static struct plan make_plan(const struct function *function, enum plan_kind kind, size_t syscall,
                             size_t start, size_t end) {
    struct plan plan = {.kind = kind,
                        .pc = function->start + syscall + SYSCALL_SIZE,
                        .start = function->start + start,
                        .size = end - start};
    memcpy(plan.code, function->code + start, plan.size);
    for (size_t at = start; at < end;) {
        struct instruction instruction = function_instruction(function, at);
        note_distance(&plan, at - start, instruction);
        at += instruction.size;
    }
    return plan;
}

static bool has_landing(const struct function *function, size_t from, size_t to) {
    for (size_t at = from; at < to; at++)
        if (function->marks[at] & MARK_LANDING) return true;
    return false;
}

/* The nearest instruction that has room for a jump, and from which control runs straight on. */
static bool find_start_before(const struct function *function, size_t syscall, size_t floor,
                              size_t *start) {
    for (size_t at = syscall; at-- > floor && syscall + SYSCALL_SIZE - at <= LARGEST_WINDOW;) {
        if (!(function->marks[at] & MARK_START)) continue;
        struct instruction instruction = function_instruction(function, at);
        if (instruction.kind != INSTRUCTION_MOVABLE) return false;
        if (instruction.size < JUMP_SIZE) continue;
        *start = at;
        return !has_landing(function, at + 1, at + instruction.size);
    }
    return false;
}

static bool find_end_after(struct function *function, size_t syscall, size_t *end) {
    size_t at = syscall + SYSCALL_SIZE;
    while (at < syscall + JUMP_SIZE) {
        if (at == function->size) return false;
        struct instruction instruction = function_instruction(function, at);
        at += instruction.size;
        bool may_leave = instruction.kind == INSTRUCTION_RETURN ||
                         (instruction.kind == INSTRUCTION_BRANCH && instruction.distance_size != 2);
        if (instruction.kind != INSTRUCTION_MOVABLE && !(may_leave && at >= syscall + JUMP_SIZE))
            return false;
    }
    *end = at;
    return function_find_all_landings(function) && !has_landing(function, syscall + 1, at);
}

/* BEFORE is the safer, but a branch past its jump would trap every time. That has to be foreseen:
 * once a thread is in the call and will resume behind it, it is too late for AFTER. */
static struct plan plan_one(struct function *function, size_t syscall, size_t floor) {
    size_t start = 0, end = 0, next = syscall + SYSCALL_SIZE;
    bool before = find_start_before(function, syscall, floor, &start);
    bool bypassed = before && has_landing(function, start + 1, syscall + 1);
    if ((!before || bypassed) && find_end_after(function, syscall, &end))
        return make_plan(function, PLAN_AFTER, syscall, syscall, end);
    if (before) return make_plan(function, PLAN_BEFORE, syscall, start, next);
    return (struct plan){.kind = PLAN_NONE, .pc = function->start + next};
}

void planner_run(const struct module *module, uintptr_t pc,
                 void (*take)(const struct plan *, void *context), void *context) {
    struct function function;
    if (!function_read(&function, module, pc - SYSCALL_SIZE)) return;
    size_t floor = 0;
    for (size_t at = 0; at < function.size; at++) {
        if (!(function.marks[at] & MARK_SYSCALL)) continue;
        struct plan plan = plan_one(&function, at, floor);
        if (plan.kind != PLAN_NONE) floor = plan.start + plan.size - function.start;
        take(&plan, context);
    }
    function_release(&function);
}
