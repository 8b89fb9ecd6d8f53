/* Entering and leaving the program's handlers, with the frame that the kernel would build. */
#include "interpose/signal/signal.h"
#include "runtime/base/pool.h"

enum { SMALLEST_ALTERNATE_STACK = 2048 };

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
    stack.ss_flags |= !stack.ss_size                                            ? SS_DISABLE
                      : is_on_alternate_stack(t, registers_sp(registers_of(t))) ? SS_ONSTACK
                                                                                : 0;
    return stack;
}

long alternate_stack_set(struct thread *t, stack_t stack) {
    int mode = stack.ss_flags & ~STACK_AUTODISARM;
    if (is_on_alternate_stack(t, registers_sp(registers_of(t)))) return -EPERM;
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

/* Sets the G's registers to run the handler. False if its frame does not fit. */
static bool push_frame(struct thread *t, const struct queued_signal *signal) {
    struct thread_signals *signals = &t->signals;
    const stack_t *alternate = &signals->alternate;
    struct barrow_registers *registers = registers_of(t);
    struct handler_entry entry = {
        .handler = signal->action.handler,
        .restorer = is_in_glibc(signal->action.restorer) ? (uintptr_t)interpose.handler_return
                                                         : signal->action.restorer,
        .info = &signal->info,
        .top = registers_sp(registers) - RED_ZONE,
        .resume_pc = t->g.exact ? interpose.program_pc(registers_pc(registers)) : 0,
        .fault = signal_is_fault(&signal->info) ? &signals->fault : NULL,
        .saved = {*alternate, signals->mask_is_replaced ? signals->usual_mask : signals->mask}};
    if (!alternate->ss_size) entry.saved.stack.ss_flags |= SS_DISABLE;
    bool on_alternate = is_on_alternate_stack(t, registers_sp(registers));
    if ((signal->action.flags & SA_ONSTACK) && alternate->ss_size &&
        !is_on_alternate_stack(t, entry.top)) {
        entry.top = (uintptr_t)alternate->ss_sp + alternate->ss_size;
        on_alternate = true;
    }
    if (on_alternate) entry.bottom = (uintptr_t)alternate->ss_sp;
    return frame_push(registers, &entry);
}

static const siginfo_t bad_frame = {.si_signo = SIGSEGV, .si_code = SI_KERNEL};

static void enter_handler(struct thread *t, const struct queued_signal *signal) {
    int number = signal->info.si_signo;
    if (!push_frame(t, signal)) {
        if (number == SIGSEGV) signal_kill_process(t, &bad_frame);
        signal_force(t, &bad_frame);
        return;
    }
    t->g.exact = false;
    t->g.vector_extent = VECTORS_ALL;
    if (t->signals.alternate.ss_flags & STACK_AUTODISARM) t->signals.alternate = (stack_t){0};
    t->signals.mask_is_replaced = false;
    signal_mask_set(t,
                    t->signals.mask | signal->action.mask |
                        (signal->action.flags & SA_NODEFER ? 0 : SIGNAL_BIT(number)),
                    MASK_PASSING);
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

long call_sigreturn(struct thread *t) {
    struct barrow_registers registers = *registers_of(t);
    struct saved_signal_state saved;
    if (!frame_pop(&registers, &saved)) {
        signal_force(t, &bad_frame);
        return 0;
    }
    alternate_stack_set(t, saved.stack);
    t->g.exact = !registers_go_on_at(&registers, interpose.resume_pc(registers_pc(&registers)));
    t->g.vector_extent = VECTORS_ALL;
    *registers_of(t) = registers;
    /* A G that goes back to computing will not soon make way for one that its handler woke. */
    const struct p *p = m_self()->p;
    if (t->g.exact && p && PEEK(p->queue.next)) p_wake();
    signal_mask_set(t, saved.mask, MASK_PASSING);
    return CALL_JUMPED;
}
