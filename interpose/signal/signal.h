/* interpose/signal: signals, for threads that the kernel does not know. Masks, pending sets and
 * alternate stacks belong to the G, and handlers to barrow's table. It uses interpose/task and
 * below, and knows nothing of descriptors or of waiting.
 *
 * An M blocks every signal but ALWAYS_OPEN, except as listen.c explains. So one that is sent to the
 * process stays in the kernel, where a signalfd can see it, until a G takes it. If no listener is
 * running, the netpoller notices it, and it is offered to a G that accepts it.
 *
 *   action.c   the table, and default actions
 *   catch.c    what the kernel delivers to an M
 *   listen.c   what each M lets in, so that signals come in Linux's order
 *   queue.c    a queue of signals
 *   pending.c  choosing a G; taking a signal
 *   frame.c    entering and leaving a handler
 *   mask.c     changing a thread's mask
 *   timer.c    timers that signal one thread
 *   child.c    SIGCHLD, and the waits that it ends
 *   desk.c     threads' ids in a fork child
 *   watch.c    what sysmon does for signals */
#pragma once
#include "interpose/task/task.h"

#define SIGNAL_BIT(signal) (1UL << ((signal)-1))
#define UNBLOCKABLE (SIGNAL_BIT(SIGKILL) | SIGNAL_BIT(SIGSTOP))
#define FAULTS                                                                                     \
    (SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGILL) | SIGNAL_BIT(SIGFPE) |          \
     SIGNAL_BIT(SIGTRAP) | SIGNAL_BIT(SIGSYS))
#define MEMORY_FAULTS (SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS))
#define STOPS (SIGNAL_BIT(SIGTSTP) | SIGNAL_BIT(SIGTTIN) | SIGNAL_BIT(SIGTTOU))
#define ALWAYS_CAUGHT (FAULTS | SIGNAL_BIT(POKE_SIGNAL))
#define FROM_CALLS (SIGNAL_BIT(SIGPIPE) | SIGNAL_BIT(SIGXFSZ))
#define FROM_CPU_TIME (SIGNAL_BIT(SIGPROF) | SIGNAL_BIT(SIGVTALRM))
#define ALWAYS_OPEN (ALWAYS_CAUGHT | FROM_CALLS | FROM_CPU_TIME)
#define GLIBCS_OWN (SIGNAL_BIT(SIGNAL_CANCEL) | SIGNAL_BIT(SIGNAL_SET_ID))

enum {
    SIGNALS = 64,
    FIRST_QUEUED_SIGNAL = 32,
    SIGNAL_CANCEL = 32,
    SIGNAL_SET_ID = 33,
    STACK_AUTODISARM = INT32_MIN
};

static inline int lowest_signal(uint64_t set) { return __builtin_ctzl(set) + 1; }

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

/* The kernel acts on those that are pending. */
static inline void m_let_in_for_a_moment(uint64_t set) {
    m_mask(SIG_SETMASK, m_mask(SIG_UNBLOCK, set));
}

/* action.c */
extern _Atomic uint64_t signals_handled;
void actions_adopt(void);
void actions_copy(struct action all[SIGNALS + 1]);
uint64_t actions_ignored(void); /* by default too */
uint64_t actions_set_to_ignore(void);
struct action action_peek(int signal);
struct action action_of(struct thread *t, int signal); /* which is being delivered to that thread */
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

/* The G, which has `marks_m` set, has left the calling M. */
void signals_put_down(struct g *g);

/* Whether a POKE_SIGNAL or SYSMON_SIGNAL came from an M, rather than being for the program. */
bool signal_is_barrows(const siginfo_t *info);

static inline void signals_sort_caught(struct thread *t) {
    if (UNLIKELY(m_self()->attention)) signals_sort_mailbox(t);
}

/* queue.c */

/* NULL if memory is short; the first also at RLIMIT_SIGPENDING. */
struct queued_signal *queued_signal_make(const siginfo_t *info);
struct queued_signal *queued_signal_remake(const siginfo_t *info);
void queued_signal_free(struct queued_signal *queued);
bool queued_signal_finish(struct queued_signal *queued, siginfo_t *info); /* copies and frees it */
bool signals_any_queued(void);

/* Returns the signal if it has merged with one that was there, or else NULL. */
struct queued_signal *signal_queue_add(struct signal_queue *queue, struct queued_signal *queued,
                                       bool in_front);
struct queued_signal *signal_queue_remove(struct signal_queue *queue, uint64_t set);
void signal_queue_discard(struct signal_queue *queue, uint64_t set);
void signal_queue_move(struct signal_queue *to, struct signal_queue *from, uint64_t set);
void signal_queue_put_back(struct signal_queue *to, struct signal_queue *from);

/* pending.c */

/* Every G reads these, and they change only with signals. */
extern struct process_signals {
    _Atomic uint64_t pending; /* held, or thought to be in the kernel */
    _Atomic uint64_t refused; /* every G is known to block these */
    _Atomic uint64_t vacant;  /* see listen.c */
    _Atomic uint64_t by_file; /* in the mask of some signalfd */
    _Atomic bool has_children;
} process_signals;

/* These return 0, minus ESRCH or minus EAGAIN. The second is for the process, and for the thread
 * `preferred` if that accepts it. */
long signal_send(int tid, const siginfo_t *info);
long signal_hold(const siginfo_t *info, int preferred);

/* For a fault: if the G blocks or ignores it, it kills. */
void signal_force(struct thread *t, const siginfo_t *info);

uint64_t signals_held(void);

/* What the kernel has for the process, or for the calling M. */
uint64_t signals_in_kernel(void);
bool signal_take_from_kernel(uint64_t set, siginfo_t *info);

/* Offers those to the Gs. The second waits for other Ms that are doing so, and returns all that is
 * pending for the process. */
void signals_collect(void);
uint64_t signals_collect_all(void);

/* The G that may have been offered these no longer accepts them. */
void signals_offer_again(uint64_t set);

/* Around the wait of sigtimedwait. */
void signals_await(struct thread *t, uint64_t set);
void signals_stop_awaiting(struct thread *t);

/* A signal that the kernel has given up to a G. */
void signal_note_taken(const siginfo_t *info);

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

/* An addressed G's M keeps them for good. */
void signals_leave_with_m(struct thread *t, uint64_t set);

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

/* listen.c */

/* A mask is chosen with sigprocmask. It is passing if a handler or a call such as ppoll sets it. */
enum mask_change { MASK_CHOSEN, MASK_PASSING };

/* For the first G. Its M's mask is set later, from the mailbox. */
void signals_start_listening(struct thread *t, uint64_t mask);

/* These set the calling M's mask: for its G, and for none. */
void signals_listen(struct thread *t);
void signals_stop_listening(void);

void signals_claim(struct thread *t);

static inline void signals_claim_vacant(struct thread *t) {
    if (UNLIKELY(PEEK(process_signals.vacant) & ~PEEK(t->signals.mask))) signals_claim(t);
}

/* Whether the first G accepts the signal, or some other has claimed it. */
bool signal_has_listener(int signal);

void signals_follow_mask(struct thread *t, enum mask_change change);
void signals_follow_actions(struct thread *t);
void signals_note_awaited(struct thread *t, uint64_t set);
void signals_leave_unheard(struct thread *t, uint64_t set);
void signals_leave_for_good(struct thread *t);

/* In the handler of a poke, on the first M while it runs no G. */
void stand_in_answer(ucontext_t *context);
void signals_reopen_stand_in(void);

/* Makes the thread addressed. Returns its M's tid, or minus ESRCH or EAGAIN. */
long thread_address(int tid);

/* mask.c */
void signal_mask_set(struct thread *t, uint64_t mask, enum mask_change change);

/* For ppoll and its kin: replaces the mask until the call ends. */
long signal_mask_replace(struct thread *t, uintptr_t set, size_t size);
void signal_mask_put_back(struct thread *t);

/* timer.c */
void timer_signal_forward(const siginfo_t *info);
void timer_signal_taken(const siginfo_t *info);
long timer_create_for_thread(clockid_t clock, struct sigevent event, uintptr_t id_address);

void timers_answer_flush(void); /* for sysmon, after each signal that it receives */

/* child.c */
void child_begins(struct thread *t);
void child_has_begun(const struct thread *t, long pid);
int child_parent(int pid); /* the tid of the thread that started it, or 0 */
void children_visit(int tid, void (*visit)(int pid, void *), void *argument);

/* A waiter names the child whose end it awaits, or else 0. */
void child_waiter_join(struct thread *t, int pid);
void child_waiter_leave(struct thread *t);

/* That child has news: 0 if it is not known which, and -1 if any may have gone without a trace. */
void children_changed(int pid);

/* watch.c */
nanos signals_tend(nanos now); /* returns when it must be called again */
void signals_note_pending_on_first_m(void);

/* An M has caught that many signals. Safe in a signal handler. */
enum { STORM_UNIT = 64 };
void signals_note_storm(void);

/* For the netpoller: the kernel has a new signal for the process. */
void signals_notice(void);

/* The handlers that calls.def names. */
handler call_sigaction, call_sigaltstack, call_sigreturn, call_sigprocmask, call_timer_change;
