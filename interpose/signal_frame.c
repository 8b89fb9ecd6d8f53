/* Entering and leaving the program's handlers, with the frame that the kernel would build. */
#include "interpose/call.h"
#include "interpose/handlers.h"
#include "runtime/pool.h"

enum {
    RED_ZONE = 128,
    SMALLEST_ALTERNATE_STACK = 2048,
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

static bool is_within(const stack_t *stack, uintptr_t sp) {
    return sp > (uintptr_t)stack->ss_sp && sp - (uintptr_t)stack->ss_sp <= stack->ss_size;
}

static bool is_on_alternate_stack(const struct thread *t, uintptr_t sp) {
    const stack_t *stack = &t->signals.alternate;
    return !(stack->ss_flags & STACK_AUTODISARM) && is_within(stack, sp);
}

stack_t alternate_stack_get(struct thread *t) {
    stack_t stack = t->signals.alternate;
    stack.ss_flags &= STACK_AUTODISARM;
    stack.ss_flags |= !stack.ss_size                                   ? SS_DISABLE
                      : is_on_alternate_stack(t, registers_of(t)->rsp) ? SS_ONSTACK
                                                                       : 0;
    return stack;
}

long alternate_stack_set(struct thread *t, stack_t stack) {
    int mode = stack.ss_flags & ~STACK_AUTODISARM;
    if (is_on_alternate_stack(t, registers_of(t)->rsp)) return -EPERM;
    if (mode != 0 && mode != SS_DISABLE && mode != SS_ONSTACK) return -EINVAL;
    if (mode == SS_DISABLE)
        stack = (stack_t){.ss_flags = stack.ss_flags};
    else if (stack.ss_size < SMALLEST_ALTERNATE_STACK)
        return -ENOMEM;
    t->signals.alternate = stack;
    return 0;
}

long call_sigaltstack(struct thread *t) {
    const uint64_t *a = arguments_of(t);
    stack_t stack, old = alternate_stack_get(t);
    if (a[0] && !copy_in(&stack, a[0], sizeof stack)) return -EFAULT;
    long result = a[0] ? alternate_stack_set(t, stack) : 0;
    return result == 0 && a[1] && !copy_out(a[1], &old, sizeof old) ? -EFAULT : result;
}

static struct context context_of(struct thread *t, const siginfo_t *info) {
    struct thread_signals *signals = &t->signals;
    struct barrow_registers registers = *registers_of(t);
    if (t->g.exact)
        registers.rip = interpose.program_pc(registers.rip);
    else
        registers.r11 = registers.rflags; /* as `syscall` leaves it */
    struct context context = {.flags = CONTEXT_FLAGS,
                              .stack = signals->alternate,
                              .mask =
                                  signals->mask_is_replaced ? signals->usual_mask : signals->mask};
    if (!context.stack.ss_size) context.stack.ss_flags |= SS_DISABLE;
    greg_t *machine = context.machine.gregs;
    registers_to_context(&context.machine, &registers);
    machine[REG_OLDMASK] = (greg_t)context.mask;
    if (!signal_is_fault(info)) return context;
    machine[REG_TRAPNO] = signals->fault_trap;
    machine[REG_ERR] = signals->fault_error;
    machine[REG_CR2] = (greg_t)info->si_addr;
    return context;
}

/* Returns the frame's address, or 0 if it does not fit. */
static uintptr_t write_frame(struct thread *t, const struct queued_signal *signal) {
    const stack_t *alternate = &t->signals.alternate;
    uintptr_t sp = registers_of(t)->rsp - RED_ZONE;
    bool on_alternate = is_on_alternate_stack(t, registers_of(t)->rsp);
    if ((signal->action.flags & SA_ONSTACK) && alternate->ss_size &&
        !is_on_alternate_stack(t, sp)) {
        sp = (uintptr_t)alternate->ss_sp + alternate->ss_size;
        on_alternate = true;
    }
    _Alignas(64) char vectors[XSAVE_LARGEST];
    size_t size = vectors_save_frame(vectors);
    uintptr_t area = (sp - size) & -64UL, address = ((area - sizeof(struct frame)) & -16UL) - 8;
    struct frame frame = {signal->action.restorer, context_of(t, &signal->info), signal->info};
    frame.context.machine.fpregs = (fpregset_t)area;
    if ((!on_alternate || is_within(alternate, address)) && copy_out(area, vectors, size) &&
        copy_out(address, &frame, sizeof frame))
        return address;
    vectors_load_frame(vectors);
    return 0;
}

static const siginfo_t bad_frame = {.si_signo = SIGSEGV, .si_code = SI_KERNEL};

static void enter_handler(struct thread *t, const struct queued_signal *signal) {
    int number = signal->info.si_signo;
    uintptr_t frame = write_frame(t, signal);
    if (!frame) {
        if (number == SIGSEGV) signal_kill_process(t, &bad_frame);
        signal_force(t, &bad_frame);
        return;
    }
    struct barrow_registers *registers = registers_of(t);
    registers->rip = signal->action.handler;
    registers->rsp = frame;
    registers->rdi = (uint64_t)number;
    registers->rsi = frame + offsetof(struct frame, info);
    registers->rdx = frame + offsetof(struct frame, context);
    registers->rax = 0;
    registers->rflags &= ~(uint64_t)FLAGS_CLEARED_FOR_HANDLER;
    t->g.exact = true;
    if (t->signals.alternate.ss_flags & STACK_AUTODISARM) t->signals.alternate = (stack_t){0};
    t->signals.mask_is_replaced = false;
    signal_mask_set(t, t->signals.mask | signal->action.mask |
                           (signal->action.flags & SA_NODEFER ? 0 : SIGNAL_BIT(number)));
}

void signals_deliver(struct g *g) {
    struct thread *t = thread_of(g);
    signals_sort_mailbox(t);
    while (signal_take(t)) {
        struct queued_signal *signal = t->signals.taken;
        t->signals.taken = NULL;
        enter_handler(t, signal);
        memory_give(signal, sizeof *signal);
    }
}

bool signal_restarts_call(struct thread *t, bool always) {
    const struct queued_signal *signal = t->signals.taken;
    if (!signal) return true;
    if (t->signals.mask_is_replaced) return false; /* the call is what let the signal in */
    return always || (signal->action.flags & SA_RESTART);
}

static bool load_vectors(uintptr_t area) {
    _Alignas(64) char vectors[XSAVE_LARGEST];
    if (!area) vectors_reset();
    return !area ||
           (copy_in(vectors, area, 512) && copy_in(vectors, area, vectors_frame_size(vectors)) &&
            vectors_load_frame(vectors));
}

long call_sigreturn(struct thread *t) {
    struct barrow_registers *registers = registers_of(t);
    struct context context;
    if (!copy_in(&context, registers->rsp, sizeof context) ||
        !load_vectors((uintptr_t)context.machine.fpregs)) {
        signal_force(t, &bad_frame);
        return 0;
    }
    alternate_stack_set(t, context.stack);
    registers_from_context(registers, &context.machine);
    registers->rip = interpose.resume_pc(registers->rip);
    t->g.exact = true;
    signal_mask_set(t, context.mask);
    return CALL_JUMPED;
}
