/* The program's actions. The kernel's table mirrors them, with barrow's handler in place of the
 * program's, and for signals that an M never blocks. */
#include "interpose/signal/signal.h"
#include "runtime/core/poke.h"

enum { FLAG_RESTORER = 0x04000000, FLAG_EXPOSE_TAGBITS = 0x800 };

#define KNOWN_FLAGS                                                                                \
    (SA_NOCLDSTOP | SA_NOCLDWAIT | SA_SIGINFO | SA_ONSTACK | SA_RESTART | SA_NODEFER |             \
     (uint32_t)SA_RESETHAND | FLAG_RESTORER | FLAG_EXPOSE_TAGBITS)
#define IGNORED_BY_DEFAULT                                                                         \
    (SIGNAL_BIT(SIGCHLD) | SIGNAL_BIT(SIGCONT) | SIGNAL_BIT(SIGURG) | SIGNAL_BIT(SIGWINCH))

_Atomic uint64_t signals_handled PER_PROCESS;

static struct {
    struct lock lock;          /* between writers, which tell the kernel under it */
    _Atomic uint32_t sequence; /* odd while an action is being written */
    _Atomic uint64_t ignored;
    uint64_t ever_handled;
    struct action all[SIGNALS + 1];
} actions PER_PROCESS;

static void tell_kernel(int signal, const struct action *action) {
    sys(SYS_rt_sigaction, signal, action, NULL, sizeof action->mask);
}

static bool is_caught(int signal, const struct action *action) {
    uint64_t anyway = action->handler == (uintptr_t)SIG_IGN ? ALWAYS_CAUGHT : ALWAYS_OPEN;
    return action_has_handler(action) || (SIGNAL_BIT(signal) & anyway);
}

static void mirror(int signal) {
    const struct action *action = &actions.all[signal];
    /* The handler reads the program's code, so it must be able to take a fault. */
    struct action own = {.handler = (uintptr_t)interpose.catch_signal,
                         .flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART | FLAG_RESTORER |
                                  (action->flags & (SA_NOCLDSTOP | SA_NOCLDWAIT)),
                         .restorer = (uintptr_t)interpose.restorer,
                         .mask = ~MEMORY_FAULTS};
    /* So that it need not return through the kernel, for a fault it leaves the mask as it is. */
    if (SIGNAL_BIT(signal) & MEMORY_FAULTS) {
        own.flags |= SA_NODEFER;
        own.mask = 0;
    }
    /* A trap or a poke is barrow's affair, and must not put off a default action. */
    if (signal == SIGSYS || signal == POKE_SIGNAL) own.mask &= actions.ever_handled | ALWAYS_OPEN;
    tell_kernel(signal, is_caught(signal, action) ? &own : action);
}

static void record(int signal, const struct action *action) {
    uint64_t bit = SIGNAL_BIT(signal);
    actions.sequence++;
    actions.all[signal] = *action;
    actions.sequence++;
    signals_handled = (signals_handled & ~bit) | (action_has_handler(action) ? bit : 0);
    actions.ever_handled |= signals_handled;
    actions.ignored = (actions.ignored & ~bit) | (action_ignores(signal, action) ? bit : 0);
}

/* Returns whether the signal has gained or lost a handler, or begun or ceased to be ignored. */
static bool replace(int signal, const struct action *action) {
    uint64_t handled = signals_handled, ignored = actions.ignored, ever = actions.ever_handled;
    record(signal, action);
    if (ever != actions.ever_handled) {
        mirror(SIGSYS);
        mirror(POKE_SIGNAL);
    }
    mirror(signal);
    return handled != signals_handled || ignored != actions.ignored;
}

void actions_adopt(void) {
    for (int signal = 1; signal <= SIGNALS; signal++) {
        struct action action = {0};
        sys(SYS_rt_sigaction, signal, NULL, &action, sizeof action.mask);
        record(signal, &action);
    }
    for (int signal = 1; signal <= SIGNALS; signal++)
        if (is_caught(signal, &actions.all[signal])) mirror(signal);
}

uint64_t actions_ignored(void) { return actions.ignored; }

uint64_t actions_set_to_ignore(void) {
    uint64_t set = 0;
    for (int signal = 1; signal <= SIGNALS; signal++)
        if (action_peek(signal).handler == (uintptr_t)SIG_IGN) set |= SIGNAL_BIT(signal);
    return set;
}

void actions_copy(struct action all[SIGNALS + 1]) {
    lock(&actions.lock);
    memcpy(all, actions.all, sizeof actions.all);
    unlock(&actions.lock);
}

void actions_restore(const struct action all[SIGNALS + 1], bool keep_handlers) {
    for (int signal = 1; signal <= SIGNALS; signal++)
        if (!(SIGNAL_BIT(signal) & UNBLOCKABLE) &&
            (keep_handlers || !action_has_handler(&all[signal])))
            tell_kernel(signal, &all[signal]);
}

void actions_show_ignored(bool show) {
    bool any = false;
    lock(&actions.lock);
    for (int signal = 1; signal <= SIGNALS; signal++) {
        if (!(SIGNAL_BIT(signal) & ALWAYS_CAUGHT) ||
            actions.all[signal].handler != (uintptr_t)SIG_IGN)
            continue;
        any = true;
        if (show)
            tell_kernel(signal, &actions.all[signal]);
        else
            mirror(signal);
    }
    unlock(&actions.lock);
    /* Pokes may have been discarded meanwhile, and any remote call makes up for them. */
    if (any && !show) remote_call_all(SYS_getpid, (uint64_t[6]){0});
}

struct action action_peek(int signal) {
    for (;; cpu_relax()) {
        uint32_t sequence = actions.sequence;
        struct action action = actions.all[signal];
        atomic_thread_fence(memory_order_acquire); /* the copy is whole before the check */
        if (sequence % 2 == 0 && sequence == PEEK(actions.sequence)) return action;
    }
}

static bool is_for_once(const struct action *action) {
    return action_has_handler(action) && (action->flags & (uint32_t)SA_RESETHAND);
}

struct action action_of(struct thread *t, int signal) {
    struct action action = action_peek(signal);
    if (LIKELY(!is_for_once(&action))) return action;
    lock(&actions.lock);
    struct action next = action = actions.all[signal];
    next.handler = (uintptr_t)SIG_DFL;
    bool changed = is_for_once(&action) && replace(signal, &next);
    unlock(&actions.lock);
    if (changed) signals_follow_actions(t);
    return action;
}

bool action_ignores(int signal, const struct action *action) {
    return action->handler == (uintptr_t)SIG_IGN ||
           (action->handler == (uintptr_t)SIG_DFL && (SIGNAL_BIT(signal) & IGNORED_BY_DEFAULT));
}

long call_sigaction(struct thread *t) {
    const uint64_t *a = arguments_of(t);
    int signal = (int)a[0];
    struct action action = {0};
    if (a[3] != sizeof action.mask) return -EINVAL;
    if (a[1] && !copy_in(&action, a[1], sizeof action)) return -EFAULT;
    if (signal < 1 || signal > SIGNALS || (a[1] && (SIGNAL_BIT(signal) & UNBLOCKABLE)))
        return -EINVAL;
    struct action old = action_peek(signal);
    if (a[1]) {
        signals_collect_all(); /* what was sent before gets the old action */
        if (signal_interrupts(t)) return RESTART_ALWAYS;
        action.flags &= KNOWN_FLAGS;
        action.mask &= ~UNBLOCKABLE;
        lock(&actions.lock);
        old = actions.all[signal];
        bool changed = replace(signal, &action);
        unlock(&actions.lock);
        if (action_ignores(signal, &action)) signals_discard(SIGNAL_BIT(signal));
        if (changed) signals_follow_actions(t);
        if (signal == SIGCHLD) children_changed(-1);
    }
    return a[2] && !copy_out(a[2], &old, sizeof old) ? -EFAULT : 0;
}

static void queue_on_m(const siginfo_t *info) {
    sys(SYS_rt_tgsigqueueinfo, runtime.pid, m_self()->tid, info->si_signo, info);
}

/* The signal arrives as the kernel loads the G's registers, so those are what a core file shows. */
void signal_kill_process(struct thread *t, const siginfo_t *info) {
    m_mask(SIG_SETMASK, ~0UL);
    lock(&actions.lock); /* for good, so that nobody installs a handler */
    tell_kernel(info->si_signo, &(struct action){0});
    queue_on_m(info);
    ucontext_t context = {.uc_stack = m_signal_stack(m_self())};
    registers_to_context(&context.uc_mcontext, registers_of(t));
    context.uc_sigmask.__val[0] = ~SIGNAL_BIT(info->si_signo);
    real_sigreturn(&context);
}

void signal_act_by_default(struct thread *t, const siginfo_t *info) {
    if (runtime.pid == 1) return; /* the kernel spares a namespace's first process */
    if (!(SIGNAL_BIT(info->si_signo) & STOPS)) signal_kill_process(t, info);
    queue_on_m(info);
    m_let_in_for_a_moment(SIGNAL_BIT(info->si_signo));
}
