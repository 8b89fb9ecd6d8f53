#include "shim/coroutine/handlers.h"
#include "shim/coroutine/coroutine.h"
#include "shim/coroutine/redirect.h"
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

/* x86-64 passes all three arguments, with or without SA_SIGINFO. */
typedef void full_handler(int, siginfo_t *, void *);

static void *_Atomic handlers[NSIG];

/* On Linux the thread would be in a blocking call, unless a coroutine is running its own code. */
static void note_interruption(struct host *host, int number, const ucontext_t *interrupted) {
    bool in_coroutine = chain_find(&host->chain, context_stack_pointer(interrupted));
    if (!host->waiters.count || (in_coroutine && !host->rounds.napping)) return;

    /* The kernel's form, which takes a fifth of the stack that glibc's does. */
    struct {
        void *handler;
        unsigned long flags;
        void *restorer;
        uint64_t mask;
    } action = {0};
    syscall(SYS_rt_sigaction, number, NULL, &action, sizeof action.mask);
    enum interruption kind =
        action.flags & SA_RESTART ? INTERRUPTION_RESTARTING : INTERRUPTION_FINAL;
    if (kind > host->handling.interruption) host->handling.interruption = kind;
}

static void run_handler(int number, siginfo_t *info, void *context) {
    struct host *host = host_here();
    if (host) {
        host->handling.frame = (uintptr_t)__builtin_frame_address(0);
        note_interruption(host, number, context);
    }
    ((full_handler *)handlers[number])(number, info, context);
    if (host && host == host_here_even_in_handler() && !host->handling.preempts)
        host->handling.frame = 0;
}

bool handling_jumps_out(struct handling *handling, uintptr_t stack_pointer) {
    bool stays =
        (uintptr_t)__builtin_frame_address(0) < stack_pointer && stack_pointer < handling->frame;
    if (stays || handling->preempts) return false;
    handling->frame = 0;
    return true;
}

static bool is_programs_function(void *handler) {
    return handler != SIG_DFL && handler != SIG_IGN && handler != SIG_ERR && handler != SIG_HOLD &&
           handler != run_handler;
}

static bool is_signal(int number) { return number > 0 && number < NSIG; }

/* What to install in place of `handler`. */
static void *wrap(int number, void *handler) {
    if (!is_programs_function(handler)) return handler;
    handlers[number] = handler;
    return run_handler;
}

static int replace_sigaction(int number, const struct sigaction *action, struct sigaction *old) {
    if (!is_signal(number)) return sigaction(number, action, old);

    void *previous = handlers[number];
    struct sigaction wrapped;
    if (action) {
        wrapped = *action;
        wrapped.sa_sigaction = wrap(number, action->sa_sigaction);
    }
    int result = sigaction(number, action ? &wrapped : NULL, old);
    if (result == 0 && old && old->sa_sigaction == run_handler) old->sa_sigaction = previous;
    return result;
}

typedef void *installer(int number, void *handler);

static void *install(installer *real, int number, void *handler) {
    if (!is_signal(number)) return real(number, handler);

    void *previous = handlers[number], *old = real(number, wrap(number, handler));
    return old == run_handler ? previous : old;
}

static installer *real_signal, *real_sysv_signal, *real_sigset;

static void *replace_signal(int number, void *handler) {
    return install(real_signal, number, handler);
}

static void *replace_sysv_signal(int number, void *handler) {
    return install(real_sysv_signal, number, handler);
}

static void *replace_sigset(int number, void *handler) {
    return install(real_sigset, number, handler);
}

void yield_adopt_handlers(void) {
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;
        if (sigaction(number, NULL, &action) == 0 && is_programs_function(action.sa_sigaction))
            replace_sigaction(number, &action, NULL);
    }
}

const struct redirect yield_handler_redirects[] = {
    {"sigaction", replace_sigaction, NULL},
    {"signal", replace_signal, (void **)&real_signal},
    {"bsd_signal", replace_signal, NULL},
    {"sysv_signal", replace_sysv_signal, (void **)&real_sysv_signal},
    {"__sysv_signal", replace_sysv_signal, NULL},
    {"sigset", replace_sigset, (void **)&real_sigset},
    {0},
};
