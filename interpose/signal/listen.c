/* Which Ms let the kernel deliver which of the program's signals.
 *
 * Linux runs a handler before the chosen thread next returns from the kernel. It chooses the first
 * thread if it can, so a program can rely on that only for the first thread, or for the only one
 * that accepts the signal. barrow gives the same promise in three ways:
 *
 *   listener   For each signal one G that accepts it, the first if possible. While it runs, its M
 *              lets the signal in. That costs it two calls a switch, and other Gs nothing. A signal
 *              without a listener is "vacant", and goes to the next G that ends a call and accepts
 *              it.
 *   stand-in   The first M lets in what the first G accepts and has no handler, wherever that G is.
 *              So the kernel kills, stops or discards as the signal is sent.
 *   addressed  The kernel knows the G by its M's tid, and may aim signals at it. That M's mask is
 *              always the G's, and all that it catches is the G's. The first G is then addressed
 *              too, so that the kernel still prefers it.
 *
 * An M may let in a handled signal that its G has blocked only in passing, as in a handler. What it
 * catches then is held for the process. */
#include "interpose/signal/signal.h"
#include "runtime/core/poke.h"
#include "runtime/sched/pin.h"

#include <linux/futex.h>

/* Changing the stand-in's mask from another M takes microseconds. So it is opened only so often,
 * and what it keeps out meanwhile is noticed by the netpoller. */
#define OPENING_PERIOD (100 * MILLISECOND)
enum { OPENINGS_AT_ONCE = 32 };

#define NEVER_LISTENED_FOR (ALWAYS_OPEN | UNBLOCKABLE | GLIBCS_OWN)

static struct {
    struct lock lock; /* guards changes to the rest, and to each G's `claims` */
    struct g *of[SIGNALS + 1];
    _Atomic uint64_t of_first, of_others;
    _Atomic uint64_t left_to_first; /* some G waits for these, and no listener may get in first */
    _Atomic uint64_t unheard;       /* no M lets these in */

    _Atomic uint64_t for_stand_in; /* never more than the first G accepts */
    _Atomic uint32_t stand_in_answers;
    nanos openings_paid_until;
} listeners PER_PROCESS;

static bool is_first(const struct thread *t) { return &t->g == PEEK(gs.first); }

static uint64_t audible(void) {
    return ~(NEVER_LISTENED_FOR | actions_ignored() | PEEK(listeners.unheard));
}

static uint64_t open_to_others(void) {
    return audible() & ~listeners.of_first & ~PEEK(listeners.left_to_first);
}

/* A SIGCHLD that nobody wants still ends waits for children. */
static uint64_t stand_in_set(void) {
    return listeners.for_stand_in & ~signals_handled & ~ALWAYS_OPEN & ~UNBLOCKABLE &
           ~SIGNAL_BIT(SIGCHLD);
}

static void open_on_m(struct mailbox *box, uint64_t open) {
    if (open == PEEK(box->open) && !box->muted) return;
    box->muted = false;
    box->open = open;
    sys(SYS_rt_sigprocmask, SIG_SETMASK, &(uint64_t){~(ALWAYS_OPEN | open)}, NULL, sizeof open);
}

static uint64_t open_for_addressed(const struct thread *t) {
    uint64_t for_waits = SIGNAL_BIT(SIGCHLD) & (~signals_handled | PEEK(listeners.unheard));
    return ~(PEEK(t->signals.mask) | ALWAYS_OPEN | UNBLOCKABLE | for_waits);
}

void signals_listen(struct thread *t) {
    struct m *m = m_self();
    struct mailbox *box = m->mailbox;
    if (UNLIKELY(PEEK(t->signals.is_addressed)) && PEEK(t->g.locked_m) == m) {
        box->addressee = tid_of(t);
        /* The netpoller cannot see what is pending for this M alone. */
        t->verbatim |= (PEEK(process_signals.by_file) & PEEK(t->signals.mask)) != 0;
        open_on_m(box, open_for_addressed(t));
        signals_leave_with_m(t, PEEK(process_signals.by_file) & PEEK(t->signals.mask));
        return;
    }
    uint64_t handled = signals_handled;
    uint64_t own = is_first(t) ? listeners.of_first & handled & audible()
                               : PEEK(t->signals.claims) & open_to_others();
    uint64_t open = own & ~PEEK(t->signals.steady_mask);
    if (!box->muted) open |= own & handled & PEEK(box->open);
    open_on_m(box, m == ms.first ? open | stand_in_set() : open);
}

void signals_stop_listening(void) {
    struct m *m = m_self();
    if (!m->mailbox->addressee) open_on_m(m->mailbox, m == ms.first ? stand_in_set() : 0);
}

/* An M that is in a call for its G looks when the call ends. */
static void make_listen_again(struct g *g) {
    struct m *m = g->m;
    if (m && m != m_self() && m->current == g) poke_preempt(m);
}

/* Brings the sets into line with each other, and releases the lock. */
static void settle_and_unlock(void) {
    struct g *ousted[SIGNALS];
    size_t count = 0;
    uint64_t open = open_to_others();
    for (uint64_t lost = listeners.of_others & ~open; lost; lost &= lost - 1) {
        struct g *g = listeners.of[lowest_signal(lost)];
        thread_of(g)->signals.claims &= open;
        if (!count || ousted[count - 1] != g) ousted[count++] = g;
    }
    STORE(listeners.of_others, listeners.of_others & open);
    STORE(process_signals.vacant, open & ~listeners.of_others);
    unlock(&listeners.lock);
    while (count) make_listen_again(ousted[--count]);
}

static void start_listening(struct thread *t) {
    STORE(t->g.marks_m, true);
    signals_listen(t);
}

COLD void signals_claim(struct thread *t) {
    uint64_t mask = PEEK(t->signals.mask);
    if (is_first(t)) {
        signals_follow_mask(t, MASK_PASSING);
        return;
    }
    lock(&listeners.lock);
    uint64_t claimed = PEEK(process_signals.vacant) & ~mask;
    for (uint64_t left = claimed; left; left &= left - 1) listeners.of[lowest_signal(left)] = &t->g;
    t->signals.claims |= claimed;
    listeners.of_others |= claimed;
    settle_and_unlock();
    STORE(t->signals.steady_mask, mask);
    start_listening(t);
}

bool signal_has_listener(int signal) {
    return (PEEK(listeners.of_first) | PEEK(listeners.of_others)) & SIGNAL_BIT(signal);
}

static void give_up_claims(struct thread *t, uint64_t set) {
    if (!(PEEK(t->signals.claims) & set)) return;
    lock(&listeners.lock);
    listeners.of_others &= ~(t->signals.claims & set);
    t->signals.claims &= ~set;
    settle_and_unlock();
}

void stand_in_answer(ucontext_t *context) {
    struct mailbox *box = m_self()->mailbox;
    uint64_t open;
    if (box->addressee) return;
    do box->open = open = stand_in_set();
    while (open != stand_in_set());
    context->uc_sigmask.__val[0] = ~(ALWAYS_OPEN | open);
    /* At once too, since the waiter may run before this handler returns. */
    m_mask(SIG_SETMASK, ~(MEMORY_FAULTS | open));
    listeners.stand_in_answers++;
    sys(SYS_futex, &listeners.stand_in_answers, FUTEX_WAKE_PRIVATE, 1);
}

/* Only the first G waits, so the first M has nothing else to do. */
static void await_stand_in(void) {
    struct timespec patience = timespec_of(POKE_LOST_AFTER / 10);
    for (;;) {
        uint32_t answers = listeners.stand_in_answers;
        if (((ms.first->mailbox->open & ~signals_handled) == stand_in_set())) return;
        if (!poke_preempt(ms.first)) poke_again(ms.first);
        sys(SYS_futex, &listeners.stand_in_answers, FUTEX_WAIT_PRIVATE, answers, &patience);
    }
}

/* The caller holds the lock. */
static bool may_open_stand_in(void) {
    nanos now = PEEK(clock_coarse), paid = MAX(listeners.openings_paid_until, now);
    if (paid - now >= OPENINGS_AT_ONCE * OPENING_PERIOD) return false;
    listeners.openings_paid_until = paid + OPENING_PERIOD;
    return true;
}

static void follow_first(struct thread *t, uint64_t mask, enum mask_change change) {
    bool is_home = m_self() == ms.first;
    lock(&listeners.lock);
    uint64_t before = stand_in_set(), unhandled = ~(signals_handled | ALWAYS_OPEN);
    uint64_t opened = ~mask & ~listeners.for_stand_in & unhandled & ~SIGNAL_BIT(SIGCHLD);
    bool opens = opened && ((is_home && change == MASK_CHOSEN) || may_open_stand_in());
    STORE(t->signals.steady_mask, mask);
    listeners.for_stand_in = opens ? ~mask : ~mask & ~opened;
    STORE(listeners.of_first, change == MASK_CHOSEN ? ~mask : listeners.of_first | ~mask);
    if (listeners.of_first & signals_handled & audible()) STORE(t->g.marks_m, true);
    bool changed = stand_in_set() != before;
    settle_and_unlock();
    if (is_home || PEEK(t->g.marks_m)) signals_listen(t);
    if (!is_home && changed) await_stand_in();
}

APART void signals_follow_mask(struct thread *t, enum mask_change change) {
    uint64_t mask = PEEK(t->signals.mask);
    if (is_first(t)) {
        follow_first(t, mask, change);
        return;
    }
    STORE(t->signals.steady_mask, mask);
    if (change == MASK_CHOSEN) give_up_claims(t, mask);
    signals_listen(t);
    if (PEEK(t->signals.claims) || t->rseq.area) return;
    STORE(t->g.marks_m, false);
    atomic_thread_fence(memory_order_seq_cst); /* pairs with `address` */
    if (t->signals.is_addressed) STORE(t->g.marks_m, true);
}

void signals_leave_for_good(struct thread *t) {
    if (tid_of(t) == runtime.pid) {
        lock(&listeners.lock);
        listeners.for_stand_in = listeners.of_first = 0;
        settle_and_unlock();
    }
    give_up_claims(t, ~0UL);
    m_self()->mailbox->addressee = 0;
    signals_stop_listening();
    if (tid_of(t) == runtime.pid && m_self() != ms.first) await_stand_in();
}

/* Has the first G, its stand-in and the caller act on a change in what is listened for. */
static void reconsider_and_unlock(struct thread *t) {
    struct g *first = gs.first;
    if (first && (listeners.of_first & signals_handled & audible())) first->marks_m = true;
    settle_and_unlock();
    if (PEEK(t->g.marks_m) || m_self() == ms.first) signals_listen(t);
    if (first && first->marks_m) make_listen_again(first);
    if (!ms.first->current && !ms.first->mailbox->addressee &&
        ms.first->mailbox->open != stand_in_set())
        poke_preempt(ms.first);
}

void signals_follow_actions(struct thread *t) {
    lock(&listeners.lock);
    reconsider_and_unlock(t);
}

static void withhold(struct thread *t, _Atomic uint64_t *from, uint64_t set) {
    if (!(set & ~PEEK(*from))) return;
    lock(&listeners.lock);
    *from |= set;
    reconsider_and_unlock(t);
}

void signals_note_awaited(struct thread *t, uint64_t set) {
    withhold(t, &listeners.left_to_first, set);
}

void signals_leave_unheard(struct thread *t, uint64_t set) { withhold(t, &listeners.unheard, set); }

void signals_reopen_stand_in(void) {
    const struct thread *first = thread_of(gs.first);
    if (!first || listeners.for_stand_in == ~PEEK(first->signals.steady_mask)) return;
    lock(&listeners.lock);
    bool opens = gs.first && may_open_stand_in();
    if (opens) listeners.for_stand_in = ~PEEK(first->signals.steady_mask);
    unlock(&listeners.lock);
    if (opens && !ms.first->current) poke_preempt(ms.first);
}

static long address(int tid) {
    struct thread *t = thread_lock(tid);
    if (!t) return -ESRCH;
    tid = tid_of(t);
    bool was_addressed = t->signals.is_addressed;
    t->has_resource = true;
    thread_unlock(t);
    long m_tid = pin_other(tid, BARROW_LOCK_RESOURCE);
    if (m_tid < 0 || was_addressed) return m_tid;
    if (!(t = thread_lock(tid))) return -ESRCH;
    t->signals.is_addressed = true;
    t->g.marks_m = true;
    thread_unlock(t);
    poke_g(&t->g);
    return m_tid;
}

long thread_address(int tid) {
    long m_tid = address(tid);
    if (m_tid > 0 && m_tid != runtime.pid) address(runtime.pid);
    return m_tid;
}

void signals_start_listening(struct thread *t, uint64_t mask) {
    t->signals.steady_mask = mask;
    listeners.for_stand_in = listeners.of_first = ~mask;
    uint64_t own = ~mask & signals_handled & audible();
    process_signals.vacant = open_to_others();
    t->g.marks_m |= own || t->signals.is_addressed;
    if (t->signals.is_addressed) ms.first->mailbox->addressee = runtime.pid;
    ms.first->mailbox->open =
        t->signals.is_addressed ? open_for_addressed(t) : own | stand_in_set();
}
