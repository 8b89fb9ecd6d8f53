#include "shim/arch/x86_64/decode/planner.h"

#include "shim/arch/x86_64/decode/function.h"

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

/* Padding aligns a loop, such as the one in which glibc ends every thread. Any other `nop` may be a
 * probe, which a tracer will overwrite and expect to be run. */
static bool is_padding(const struct function *function, size_t at, struct instruction instruction) {
    enum { LOOP_ALIGNMENT = 8 };
    size_t next = at + instruction.size;
    return instruction.kind == INSTRUCTION_NOP && function->marks[next] & MARK_LANDING &&
           (function->start + next) % LOOP_ALIGNMENT == 0;
}

/* The nearest instruction that has room for a jump, and from which control runs straight on. */
static bool find_start_before(const struct function *function, size_t syscall, size_t floor,
                              size_t *start) {
    for (size_t at = syscall; at-- > floor && syscall + SYSCALL_SIZE - at <= LARGEST_WINDOW;) {
        if (!(function->marks[at] & MARK_START)) continue;
        struct instruction instruction = function_instruction(function, at);
        if (instruction.kind != INSTRUCTION_MOVABLE && !is_padding(function, at, instruction))
            return false;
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

/* Unwinders and debuggers know a signal's frame by these very bytes. */
static bool is_sigreturn(const struct function *function, size_t syscall) {
    static const uint8_t to_rax[] = {0x48, 0xc7, 0xc0, SYS_rt_sigreturn, 0, 0, 0};
    static const uint8_t to_eax[] = {0xb8, SYS_rt_sigreturn, 0, 0, 0};
    const uint8_t *end = function->code + syscall;
    return (syscall >= sizeof to_rax && !memcmp(end - sizeof to_rax, to_rax, sizeof to_rax)) ||
           (syscall >= sizeof to_eax && !memcmp(end - sizeof to_eax, to_eax, sizeof to_eax));
}

/* BEFORE is the safer, but a branch past its jump would trap every time. That has to be foreseen:
 * once a thread is in the call and will resume behind it, it is too late for AFTER. */
static struct plan plan_one(struct function *function, size_t syscall, size_t floor) {
    size_t start = 0, end = 0, next = syscall + SYSCALL_SIZE;
    struct plan none = {.kind = PLAN_NONE, .pc = function->start + next};
    if (is_sigreturn(function, syscall)) return none;

    bool before = find_start_before(function, syscall, floor, &start);
    bool bypassed = before && has_landing(function, start + 1, syscall + 1);
    /* barrow's own threads call the vDSO, and would resume there without asking patch_site. */
    bool may_cover = function->module->header != loader_facts.vdso_header;
    if ((!before || bypassed) && may_cover && find_end_after(function, syscall, &end))
        return make_plan(function, PLAN_AFTER, syscall, syscall, end);
    return before ? make_plan(function, PLAN_BEFORE, syscall, start, next) : none;
}

/* Earlier sites have the first claim on the bytes between, whichever traps first. */
static struct plan plan_in_order(struct function *function, size_t syscall) {
    size_t floor = 0;
    for (size_t at = 0; at < syscall; at++) {
        if (!(function->marks[at] & MARK_SYSCALL)) continue;
        struct plan earlier = plan_one(function, at, floor);
        if (earlier.kind != PLAN_NONE) floor = earlier.start + earlier.size - function->start;
    }
    return plan_one(function, syscall, floor);
}

struct plan plan_site(const struct module *module, uintptr_t pc) {
    struct plan plan = {.kind = PLAN_NONE, .pc = pc};
    struct function function;
    if (!function_read(&function, module, pc - SYSCALL_SIZE)) return plan;
    size_t syscall = pc - SYSCALL_SIZE - function.start;
    if (function.marks[syscall] & MARK_SYSCALL) plan = plan_in_order(&function, syscall);
    function_release(&function);
    return plan;
}
