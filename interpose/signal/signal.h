/* interpose/signal: signals, for threads that the kernel does not know. Masks, pending sets and
 * alternate stacks belong to the G, and handlers to barrow's table. It uses interpose/task and
 * below, and knows nothing of descriptors or of waiting.
 *
 * Ms block every signal but ALWAYS_OPEN, so one sent to the process stays in the kernel, where a
 * signalfd can see it. The netpoller notices it, and it is offered to a G that accepts it.
 *
 *   action.c   the table, and default actions
 *   catch.c    what the kernel delivers to an M
 *   pending.c  queues; choosing a G; taking a signal
 *   frame.c    entering and leaving a handler
 *   mask.c     changing a thread's mask
 *   timer.c    timers that signal one thread */
#pragma once
#include "interpose/task/task.h"

#define SIGNAL_BIT(signal) (1UL << ((signal)-1))
#define UNBLOCKABLE (SIGNAL_BIT(SIGKILL) | SIGNAL_BIT(SIGSTOP))
#define FAULTS                                                                                     \
    (SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGILL) | SIGNAL_BIT(SIGFPE) |          \
     SIGNAL_BIT(SIGTRAP) | SIGNAL_BIT(SIGSYS))
#define STOPS (SIGNAL_BIT(SIGTSTP) | SIGNAL_BIT(SIGTTIN) | SIGNAL_BIT(SIGTTOU))
#define ALWAYS_CAUGHT (FAULTS | SIGNAL_BIT(POKE_SIGNAL))
#define FROM_CALLS (SIGNAL_BIT(SIGPIPE) | SIGNAL_BIT(SIGXFSZ))
#define FROM_CPU_TIME (SIGNAL_BIT(SIGPROF) | SIGNAL_BIT(SIGVTALRM))
#define ALWAYS_OPEN (ALWAYS_CAUGHT | FROM_CALLS | FROM_CPU_TIME)

enum { SIGNALS = 64, SIGNAL_CANCEL = 32, SIGNAL_SET_ID = 33, STACK_AUTODISARM = INT32_MIN };

/* As the kernel has it. */
struct action {
    uintptr_t handler;
    uint64_t flags;
    uintptr_t restorer;
    uint64_t mask;
};

struct queued_signal {
    struct link link;
    siginfo_t info;
    struct action action; /* once it has been taken */
};

static inline bool action_has_handler(const struct action *action) {
    return action->handler > (uintptr_t)SIG_IGN;
}

/* Returns the M's mask as it was. */
static inline uint64_t m_mask(int how, uint64_t set) {
    uint64_t old = 0;
    sys(SYS_rt_sigprocmask, how, &set, &old, sizeof set);
    return old;
}

/* action.c */
extern _Atomic uint64_t signals_handled;
void actions_adopt(void);
void actions_copy(struct action all[SIGNALS + 1]);
struct action action_of(int signal, bool delivering);
bool action_ignores(int signal, const struct action *action);
NORETURN void signal_kill_process(struct thread *t, const siginfo_t *info);
void signal_act_by_default(struct thread *t, const siginfo_t *info);

/* Gives the kernel the program's own actions, in a child. */
void actions_restore(const struct action all[SIGNALS + 1], bool keep_handlers);

/* Around an exec: the new program inherits what is ignored. */
void actions_show_ignored(bool show);

/* catch.c */

/* From the signal handler. True if the signal was a fault in reading or writing the program's
 * memory, and the context now goes on with EFAULT. */
bool interpose_recover(const siginfo_t *info, ucontext_t *context);

/* From the signal handler, for every signal but dispatch traps. It keeps the signal for later. */
void interpose_catch(struct m *m, const siginfo_t *info, ucontext_t *context);

/* Whether the processor raised the signal, on this kernel thread. */
bool signal_is_fault(const siginfo_t *info);

void signals_sort_mailbox(struct thread *t);
void signals_sort_strays(void);

/* Whether a POKE_SIGNAL or SYSMON_SIGNAL came from an M, rather than being for the program. */
bool signal_is_barrows(const siginfo_t *info);

static inline void signals_sort_caught(struct thread *t) {
    if (UNLIKELY(m_self()->attention)) signals_sort_mailbox(t);
}

/* pending.c */
extern struct process_signals {
    _Atomic uint64_t pending;               /* in the kernel, or held */
    _Atomic uint64_t by_file;               /* in the mask of some signalfd */
    _Atomic uint64_t for_owners;            /* that a descriptor may send to one thread */
    int (*owner_of)(const siginfo_t *info); /* the G that such a signal is for, or 0 */
} process_signals;

/* These return 0, minus ESRCH or minus EAGAIN. */
long signal_send(int tid, const siginfo_t *info);
long signal_hold(const siginfo_t *info); /* for the process */

/* For a fault: if the G blocks or ignores it, it kills. */
void signal_force(struct thread *t, const siginfo_t *info);

/* Asks the kernel what is pending for the process, and offers it to the Gs. */
void signals_collect(void);

/* Removes one of those signals, the G's own first. */
bool signal_dequeue(struct thread *t, uint64_t set, siginfo_t *info);

void signals_discard(uint64_t set);
void signals_of_exiting(struct thread *t);

/* Acts on pending signals until one needs its handler run, which it leaves in `taken`. */
bool signal_take(struct thread *t);

static inline bool signal_interrupts(struct thread *t) {
    return UNLIKELY(PEEK(t->g.attention) || m_self()->attention) && signal_take(t);
}

/* A signalfd sees only signals that the kernel has, but barrow keeps the G's own. So the G "lends"
 * them: it queues them on its M for the length of one call, and reclaims those that are left. */
uint64_t signals_lend(struct thread *t, uint64_t set);
void signals_reclaim(struct thread *t, uint64_t lent);

/* Those that some signalfd wants, and cannot see until they are lent. */
uint64_t signals_hidden_from_files(const struct thread *t);

static inline uint64_t signals_lend_to_files(struct thread *t) {
    uint64_t wanted = PEEK(process_signals.by_file);
    return UNLIKELY(wanted) ? signals_lend(t, wanted) : 0;
}

/* frame.c */
void signals_deliver(struct g *g);
bool signal_restarts_call(struct thread *t, bool always);
long alternate_stack_set(struct thread *t, stack_t stack);
stack_t alternate_stack_get(struct thread *t);

/* mask.c */
void signal_mask_set(struct thread *t, uint64_t mask);

/* For ppoll and its kin: replaces the mask until the call ends. */
long signal_mask_replace(struct thread *t, uintptr_t set, size_t size);
void signal_mask_put_back(struct thread *t);

/* timer.c */
void timer_signal_forward(const siginfo_t *info);
void timer_signal_taken(const siginfo_t *info);
long timer_create_for_thread(clockid_t clock, struct sigevent event, uintptr_t id_address);

/* The handlers that calls.def names. */
handler call_sigaction, call_sigaltstack, call_sigreturn, call_sigprocmask, call_timer_change;
