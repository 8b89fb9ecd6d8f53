/* Copied instructions keep their lengths, so an offset in the copy is an offset in the window:
 *
 *     window up to `syscall` | gate call | rest of window | jump to its end | jump to a target
 *
 * The last is there for a short branch, which cannot reach its target from the stub. */
#include "shim/arch/x86_64/patch/stub.h"

#include "runtime/arch/x86_64/assembly.h"

/* clang-format off */
static const uint8_t gate_call[] = {
    0x48, 0xb9, 0, 0, 0, 0, 0, 0, 0, 0,       /* movabs $pc, %rcx */
    0x4c, 0x8d, 0x1d, 10, 0, 0, 0,            /* lea resume(%rip), %r11 */
    0x65, 0xff, 0x24, 0x25, M_ENTRY, 0, 0, 0, /* jmp *%gs:M_ENTRY */
    0x0f, 0x05,                               /* syscall */
};
/* clang-format on */
enum { GATE_CALL_PC = 2 };
static_assert(LARGEST_WINDOW + sizeof gate_call + JUMP_SIZE + JUMP_SIZE <= STUB_SIZE, "it fits");

static size_t size_before(const struct plan *plan) { return plan->pc - SYSCALL_SIZE - plan->start; }
static size_t size_after(const struct plan *plan) { return plan->start + plan->size - plan->pc; }

static uintptr_t branch_target(const struct plan *plan) {
    return plan->start + plan->size + (int8_t)plan->code[plan->size - 1];
}

static bool put_distance(uint8_t *field, int64_t distance) {
    int32_t narrow = (int32_t)distance;
    memcpy(field, &narrow, sizeof narrow);
    return narrow == distance;
}

static bool put_jump(uint8_t *code, uintptr_t from, uintptr_t to) {
    code[0] = OPCODE_JUMP;
    return put_distance(code + 1, (int64_t)(to - from - JUMP_SIZE));
}

/* Copies part of the window to `code`, which will run at `address`. */
static bool relocate(const struct plan *plan, size_t offset, size_t size, uint8_t *code,
                     uintptr_t address) {
    memcpy(code, plan->code + offset, size);
    for (size_t i = 0; i < size; i++) {
        if (!(plan->relocations >> (offset + i) & 1)) continue;
        int32_t distance;
        memcpy(&distance, code + i, sizeof distance);
        if (!put_distance(code + i, (int64_t)(plan->start + offset - address) + distance))
            return false;
    }
    return true;
}

uintptr_t stub_call(const struct plan *plan, uintptr_t stub) { return stub + size_before(plan); }

uintptr_t stub_resume(const struct plan *plan, uintptr_t stub) {
    return stub + size_before(plan) + sizeof gate_call;
}

bool stub_assemble(const struct plan *plan, uintptr_t stub, uint8_t code[STUB_SIZE]) {
    size_t before = size_before(plan), after = size_after(plan);
    size_t resume = before + sizeof gate_call, leave = resume + after;
    memset(code, OPCODE_BREAKPOINT, STUB_SIZE);
    memcpy(code + before, gate_call, sizeof gate_call);
    memcpy(code + before + GATE_CALL_PC, &plan->pc, sizeof plan->pc);
    if (!relocate(plan, 0, before, code, stub) ||
        !relocate(plan, before + SYSCALL_SIZE, after, code + resume, stub + resume) ||
        !put_jump(code + leave, stub + leave, plan->pc + after))
        return false;
    if (!plan->ends_in_short_branch) return true;
    code[leave - 1] = JUMP_SIZE;
    return put_jump(code + leave + JUMP_SIZE, stub + leave + JUMP_SIZE, branch_target(plan));
}

void stub_entry_jump(const struct plan *plan, uintptr_t stub, uint8_t jump[JUMP_SIZE]) {
    put_jump(jump, plan->start, stub);
}

uintptr_t stub_program_pc(const struct plan *plan, uintptr_t stub, uintptr_t pc) {
    uintptr_t resume = stub_resume(plan, stub);
    /* The gate call changes only registers that `syscall` would, so it can be begun again. */
    if (pc < resume) return plan->start + MIN(pc - stub, size_before(plan));
    if (pc - resume <= size_after(plan)) return plan->pc + (pc - resume);
    return plan->ends_in_short_branch ? branch_target(plan) : pc;
}
