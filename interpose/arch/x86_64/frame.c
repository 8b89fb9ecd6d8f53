/* Signal contexts and frames, as the kernel lays them out on x86-64. */
#include "interpose/arch/arch.h"
#include "runtime/arch/vectors.h"

#include <sys/user.h>

enum {
    CONTEXT_FLAGS = 7, /* XSAVE state; SS is saved, and restored strictly */
    USER_CS = 0x33,
    USER_SS = 0x2b,
    FLAGS_CLEARED_FOR_HANDLER = 0x10500, /* resume, direction and trap */
    FLAGS_OF_THE_PROGRAM = 0x50dd5,
    FLAGS_ALWAYS = 0x202,
};

/* glibc's ucontext_t goes on where the kernel's ends. */
struct context {
    uint64_t flags, link;
    stack_t stack;
    mcontext_t machine;
    uint64_t mask;
};

struct frame {
    uintptr_t return_address;
    struct context context;
    siginfo_t info;
};

/* clang-format off */
#define EACH_REGISTER(X)                                                                           \
    X(rdi, RDI) X(rsi, RSI) X(rdx, RDX) X(r10, R10) X(r8, R8) X(r9, R9) X(rax, RAX) X(rbx, RBX)    \
    X(rbp, RBP) X(r12, R12) X(r13, R13) X(r14, R14) X(r15, R15) X(rcx, RCX) X(r11, R11)            \
    X(rip, RIP) X(rsp, RSP)
/* clang-format on */

void registers_from_context(struct barrow_registers *registers, const mcontext_t *context) {
#define X(field, name) registers->field = (uint64_t)context->gregs[REG_##name];
    EACH_REGISTER(X)
#undef X
    registers->rflags = ((uint64_t)context->gregs[REG_EFL] & FLAGS_OF_THE_PROGRAM) | FLAGS_ALWAYS;
    registers->cs = USER_CS;
    registers->ss = USER_SS;
}

void registers_to_context(mcontext_t *context, const struct barrow_registers *registers) {
#define X(field, name) context->gregs[REG_##name] = (greg_t)registers->field;
    EACH_REGISTER(X)
#undef X
    context->gregs[REG_EFL] = (greg_t)registers->rflags;
    context->gregs[REG_CSGSFS] = USER_CS | (greg_t)USER_SS << 48;
}

void registers_to_tracer(void *user_registers, const struct barrow_registers *registers) {
    struct user_regs_struct *shown = user_registers;
#define X(field, name) shown->field = registers->field;
    EACH_REGISTER(X)
#undef X
    shown->eflags = registers->rflags;
}

void context_set_vectors(mcontext_t *context, void *area) { context->fpregs = area; }

struct fault_detail context_fault_detail(const mcontext_t *context) {
    return (struct fault_detail){.trap = (uint8_t)context->gregs[REG_TRAPNO],
                                 .error = (uint32_t)context->gregs[REG_ERR]};
}

uintptr_t context_pc(const mcontext_t *context) { return (uintptr_t)context->gregs[REG_RIP]; }
void context_set_pc(mcontext_t *context, uintptr_t pc) { context->gregs[REG_RIP] = (greg_t)pc; }

static struct context context_of(struct barrow_registers registers,
                                 const struct handler_entry *entry) {
    if (entry->resume_pc)
        registers.rip = entry->resume_pc;
    else
        registers.r11 = registers.rflags; /* as `syscall` leaves it */
    struct context context = {
        .flags = CONTEXT_FLAGS, .stack = entry->saved.stack, .mask = entry->saved.mask};
    greg_t *machine = context.machine.gregs;
    registers_to_context(&context.machine, &registers);
    machine[REG_OLDMASK] = (greg_t)context.mask;
    if (!entry->fault) return context;
    machine[REG_TRAPNO] = entry->fault->trap;
    machine[REG_ERR] = entry->fault->error;
    machine[REG_CR2] = (greg_t)entry->info->si_addr;
    return context;
}

bool frame_push(struct barrow_registers *registers, const struct handler_entry *entry) {
    _Alignas(64) char vectors[XSAVE_LARGEST];
    size_t size = vectors_save_frame(vectors);
    uintptr_t area = (entry->top - size) & -64UL,
              address = ((area - sizeof(struct frame)) & -16UL) - 8;
    struct frame frame = {entry->restorer, context_of(*registers, entry), *entry->info};
    frame.context.machine.fpregs = (fpregset_t)area;
    if (address <= entry->bottom || !copy_out(area, vectors, size) ||
        !copy_out(address, &frame, sizeof frame)) {
        vectors_load_frame(vectors);
        return false;
    }
    registers->rip = registers->r11 = entry->handler;
    registers->rsp = address;
    registers->rdi = (uint64_t)entry->info->si_signo;
    registers->rsi = address + offsetof(struct frame, info);
    registers->rdx = address + offsetof(struct frame, context);
    registers->rax = 0;
    registers->rflags &= ~(uint64_t)FLAGS_CLEARED_FOR_HANDLER;
    return true;
}

static bool load_vectors(uintptr_t area) {
    _Alignas(64) char vectors[XSAVE_LARGEST];
    if (!area) vectors_reset();
    return !area ||
           (copy_in(vectors, area, 512) && copy_in(vectors, area, vectors_frame_size(vectors)) &&
            vectors_load_frame(vectors));
}

bool frame_pop(struct barrow_registers *registers, struct saved_signal_state *saved) {
    struct context context;
    if (!copy_in(&context, registers->rsp, sizeof context) ||
        !load_vectors((uintptr_t)context.machine.fpregs))
        return false;
    registers_from_context(registers, &context.machine);
    *saved = (struct saved_signal_state){context.stack, context.mask};
    return true;
}

bool registers_go_on_at(struct barrow_registers *registers, uintptr_t pc) {
    bool is_after_call = registers->rcx == registers->rip && registers->r11 == registers->rflags;
    *(is_after_call ? &registers->r11 : &registers->rip) = pc;
    return is_after_call;
}
