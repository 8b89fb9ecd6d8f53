/* Pending signals. A G's lock guards its queue. `process.lock` guards what is pending for the
 * process, and goes before a G's lock. No system call is made under either.
 *
 * A G stores its mask and then reads what is pending, while a sender does the reverse, so one of
 * them always sees that the other must act. So a signal is offered only once: after that, a G that
 * accepts it takes it, and one that blocks it offers it again. */
#include "interpose/signal/signal.h"
#include "runtime/base/pool.h"
#include "runtime/core/poke.h"

_Alignas(CACHE_LINE) struct process_signals process_signals PER_PROCESS;

static struct {
    _Alignas(CACHE_LINE) struct lock lock;
    struct signal_queue held; /* for the process, but no longer in the kernel */
    uint64_t in_kernel;       /* as far as is known */
    uint64_t offered;
    struct list awaiters;
    int last_taker[SIGNALS + 1];
    _Atomic unsigned in_transit; /* Ms that are moving a signal from the kernel to `held` */
} process PER_PROCESS;

static bool accepts(struct g *g, void *signal) {
    const struct thread_signals *signals = &thread_of(g)->signals;
    return signals->has_mask && (~signals->mask | signals->awaited) & SIGNAL_BIT(*(int *)signal);
}

static bool wake_if_watching_files(struct g *g, void *unused) {
    (void)unused;
    atomic_thread_fence(memory_order_seq_cst);
    bool is_waiting = g->record.state == BARROW_G_WAITING;
    atomic_signal_fence(memory_order_seq_cst); /* only then is `wait` this wait's */
    if (thread_of(g)->call.polls_in_kernel || thread_of(g)->signals.is_addressed)
        poke_g(g);
    else if (!is_waiting || g->record.wait == BARROW_WAIT_READ ||
             g->record.wait == BARROW_WAIT_POLL)
        g_wake_behind(g);
    return false;
}

long signal_send(int tid, const siginfo_t *info) {
    int signal = info->si_signo;
    uint64_t bit = signal ? SIGNAL_BIT(signal) : 0;
    struct queued_signal *queued = signal ? queued_signal_make(info) : NULL;
    bool failed = !queued;
    struct thread *t = thread_lock(tid);
    bool is_dropped = !t || !signal || (bit & actions_ignored() & ~t->signals.mask);
    if (!is_dropped && queued) queued = signal_queue_add(&t->signals.pending, queued, false);
    bool is_accepted = !is_dropped && accepts(&t->g, &signal);
    if (t) thread_unlock(t);
    if (queued) queued_signal_free(queued);
    if (is_dropped) return t ? 0 : -ESRCH;
    if (is_accepted)
        poke_g(&t->g);
    else if (process_signals.by_file & bit)
        wake_if_watching_files(&t->g, NULL);
    return failed ? -EAGAIN : 0;
}

void signal_force(struct thread *t, const siginfo_t *info) {
    uint64_t bit = SIGNAL_BIT(info->si_signo);
    siginfo_t shown = *info;
    if (t->g.exact) {
        uintptr_t pc = registers_pc(registers_of(t)), program_pc = interpose.program_pc(pc);
        if ((uintptr_t)shown.si_addr == pc) shown.si_addr = (void *)program_pc;
        registers_set_pc(registers_of(t), program_pc);
    }
    if (!(bit & signals_handled & ~t->signals.mask)) signal_kill_process(t, &shown);
    signal_send(tid_of(t), &shown);
}

static struct g *find_if_accepts(int tid, int signal) {
    struct g *g = tid ? g_lock(tid) : NULL;
    if (!g) return NULL;
    bool does = accepts(g, &signal);
    g_unlock(g);
    return does ? g : NULL;
}

/* A G that stops blocking the signal takes it out of `refused`. */
static struct g *search(int signal) {
    if (process_signals.refused & SIGNAL_BIT(signal)) return NULL;
    struct g *g = find_if_accepts(process.last_taker[signal], signal);
    if (g) return g;
    process_signals.refused |= SIGNAL_BIT(signal);
    if (!(g = gs_visit(accepts, &signal))) return NULL;
    process_signals.refused &= ~SIGNAL_BIT(signal);
    process.last_taker[signal] = g->record.tid;
    return g;
}

/* The first G by preference, as on Linux. The pointer may be stale. */
static struct g *choose_taker(int signal, int preferred) {
    struct g *g = find_if_accepts(preferred, signal), *first = gs.first;
    if (g) return g;
    if (first && accepts(first, &signal)) return first;
    FOR_EACH (t, &process.awaiters, struct thread, wait.signal)
        if (t->signals.awaited & SIGNAL_BIT(signal)) return &t->g;
    return search(signal);
}

static uint64_t publish(void) {
    uint64_t pending = process.in_kernel | process.held.set;
    process.offered &= pending;
    if (pending != PEEK(process_signals.pending)) process_signals.pending = pending;
    return pending;
}

/* Returns those in the kernel that some G would let end the process. */
static uint64_t offer_and_unlock(int preferred_signal, int preferred) {
    struct g *takers[SIGNALS];
    size_t count = 0;
    uint64_t pending = publish(), fatal_ones = 0;
    for (uint64_t left = pending & ~process.offered; left; left &= left - 1) {
        int signal = lowest_signal(left);
        struct g *taker = choose_taker(signal, signal == preferred_signal ? preferred : 0);
        if (!taker) continue;
        takers[count++] = taker;
        if (!(thread_of(taker)->signals.awaited & SIGNAL_BIT(signal)))
            fatal_ones |= SIGNAL_BIT(signal) & process.in_kernel;
    }
    process.offered = pending;
    unlock(&process.lock);
    while (count) poke_g(takers[--count]);
    return fatal_ones & ~signals_handled & ~actions_ignored() & ~STOPS;
}

void signals_offer_again(uint64_t set) {
    lock(&process.lock);
    process.offered &= ~set;
    offer_and_unlock(0, 0);
}

void signals_await(struct thread *t, uint64_t set) {
    lock(&process.lock);
    t->signals.awaited = set;
    list_append(&process.awaiters, &t->wait.signal);
    unlock(&process.lock);
}

void signals_stop_awaiting(struct thread *t) {
    lock(&process.lock);
    list_remove(&process.awaiters, &t->wait.signal);
    process.offered &= ~atomic_exchange(&t->signals.awaited, 0);
    offer_and_unlock(0, 0);
    if (t->signals.pending.set & ~t->signals.mask) t->g.attention = true;
}

static bool is_blocked_by(int tid, uint64_t bit) {
    struct thread *t = thread_lock(tid);
    if (!t) return tid == runtime.pid || is_blocked_by(runtime.pid, bit);
    bool is_blocked = t->signals.mask & bit;
    thread_unlock(t);
    return is_blocked;
}

long signal_hold(const siginfo_t *info, int preferred) {
    int signal = info->si_signo;
    uint64_t bit = SIGNAL_BIT(signal);
    if (signal == SIGCHLD) {
        if (!preferred && info->si_code > 0) preferred = child_parent(info->si_pid);
        children_changed(info->si_pid);
    }
    if ((bit & actions_ignored()) && !is_blocked_by(preferred ?: runtime.pid, bit)) return 0;
    struct queued_signal *queued = queued_signal_make(info);
    if (!queued) return -EAGAIN;
    lock(&process.lock);
    queued = signal_queue_add(&process.held, queued, false);
    offer_and_unlock(signal, preferred);
    if (queued) queued_signal_free(queued);
    if (process_signals.by_file & bit) gs_visit(wake_if_watching_files, NULL);
    return 0;
}

bool signal_take_from_kernel(uint64_t set, siginfo_t *info) {
    return set && sys(SYS_rt_sigtimedwait, &set, info, &(struct timespec){0}, sizeof set) > 0;
}

uint64_t signals_held(void) { return process.held.set; }

uint64_t signals_in_kernel(void) {
    uint64_t set = 0;
    sys(SYS_rt_sigpending, &set, sizeof set);
    return set & ~ALWAYS_OPEN;
}

/* Only its content tells whose child it is about. Returns whether it has left the kernel. */
static bool fetch_child_signal(void) {
    siginfo_t info;
    if (process_signals.by_file & SIGNAL_BIT(SIGCHLD)) {
        children_changed(0);
        return false;
    }
    process.in_transit++;
    if (signal_take_from_kernel(SIGNAL_BIT(SIGCHLD), &info)) signal_hold(&info, 0);
    process.in_transit--;
    return true;
}

static uint64_t collect(void) {
    uint64_t seen = signals_in_kernel();
    if ((seen & SIGNAL_BIT(SIGCHLD)) && fetch_child_signal()) seen &= ~SIGNAL_BIT(SIGCHLD);
    if (!seen) return 0;
    lock(&process.lock);
    process.in_kernel |= seen;
    uint64_t fatal_ones = offer_and_unlock(0, 0);
    /* The G that accepts it may be stalled in a call, which on Linux would not save the process.
     * The signal stays in the kernel to the last, where that G finds it if it runs first. */
    if (fatal_ones && !m_self()->mailbox->addressee) m_let_in_for_a_moment(fatal_ones);
    return seen;
}

APART void signals_collect(void) { collect(); }

uint64_t signals_collect_all(void) {
    uint64_t seen = collect();
    while (process.in_transit) sys(SYS_sched_yield);
    return seen | process.held.set;
}

static bool dequeue_own(struct thread *t, uint64_t set, siginfo_t *info) {
    if (!(set & t->signals.pending.set)) return false;
    g_lock_own(&t->g);
    struct queued_signal *queued = signal_queue_remove(&t->signals.pending, set);
    g_unlock(&t->g);
    return queued_signal_finish(queued, info);
}

void signal_note_taken(const siginfo_t *info) {
    if (info->si_signo == SIGCHLD) children_changed(info->si_pid);
}

/* More of a signal that queues may be left in the kernel. If no other G could want them, it is
 * enough to suppose so. */
static void note_rest(const struct thread *t, uint64_t bit) {
    lock(&process.lock);
    const struct link *awaiter = process.awaiters.first;
    bool is_wanted = !(process_signals.refused & bit) ||
                     (awaiter && (awaiter != &t->wait.signal || awaiter->next));
    if (!is_wanted) process.in_kernel |= bit;
    offer_and_unlock(0, 0);
    if (is_wanted) collect();
}

/* The lowest signal goes first, wherever it is. */
static bool dequeue_shared(const struct thread *t, uint64_t set, siginfo_t *info) {
    while (set & process_signals.pending) {
        lock(&process.lock);
        uint64_t found = set & (process.held.set | process.in_kernel), lowest = found & -found;
        struct queued_signal *queued =
            signal_queue_remove(&process.held, found & FAULTS ? found & FAULTS : lowest);
        if (!queued) process.in_kernel &= ~lowest;
        if (queued) process.offered &= ~SIGNAL_BIT(queued->info.si_signo);
        offer_and_unlock(0, 0);
        if (queued) return queued_signal_finish(queued, info);
        if (!signal_take_from_kernel(lowest, info)) continue;
        signal_note_taken(info);
        if (info->si_signo >= FIRST_QUEUED_SIGNAL || info->si_code == SI_TIMER)
            note_rest(t, lowest);
        return true;
    }
    return false;
}

bool signal_dequeue(struct thread *t, uint64_t set, siginfo_t *info) {
    bool found = dequeue_own(t, set, info) || dequeue_shared(t, set, info);
    if (found && info->si_code == SI_TIMER) timer_signal_taken(info);
    return found;
}

static bool discard_from(struct g *g, void *set) {
    signal_queue_discard(&thread_of(g)->signals.pending, *(uint64_t *)set);
    return false;
}

void signals_discard(uint64_t set) {
    lock(&process.lock);
    signal_queue_discard(&process.held, set);
    process.in_kernel &= ~set;
    publish();
    unlock(&process.lock);
    if (signals_any_queued()) gs_visit(discard_from, &set);
}

/* Nobody can find the G any more. */
void signals_of_exiting(struct thread *t) {
    if (UNLIKELY(PEEK(t->g.marks_m) || tid_of(t) == runtime.pid)) signals_leave_for_good(t);
    if (UNLIKELY(t->signals.pending.set)) discard_from(&t->g, &(uint64_t){~0UL});
    uint64_t accepted = process_signals.pending & (~t->signals.mask | t->signals.awaited);
    if (UNLIKELY(accepted)) signals_offer_again(accepted);
}

APART bool signal_take(struct thread *t) {
    struct thread_signals *signals = &t->signals;
    if (m_self()->attention || PEEK(signals->is_addressed)) signals_sort_mailbox(t);
    if (signals->taken) return true;
    if (!PEEK(t->g.attention) || !atomic_exchange(&t->g.attention, false)) return false;
    for (siginfo_t info; signal_dequeue(t, ~signals->mask & ~signals->awaited, &info);) {
        struct action action = action_of(t, info.si_signo);
        if (action_ignores(info.si_signo, &action)) continue;
        if (!action_has_handler(&action)) {
            signal_act_by_default(t, &info);
            continue;
        }
        signals->taken = memory_take(sizeof *signals->taken);
        if (!signals->taken) fatal("no memory to deliver a signal");
        signals->taken->info = info;
        signals->taken->action = action;
        STORE(t->g.attention, true);
        return true;
    }
    return false;
}

uint64_t signals_hidden_from_files(const struct thread *t) {
    return (t->signals.pending.set | process.held.set) & process_signals.by_file;
}

/* The kernel keeps the padding after si_code, so a mark there tells the G's own from the rest. */
enum { LENT_MARK = 0x6c656e74 };

static void lend(struct signal_queue *queue, int mark) {
    for (siginfo_t info; queued_signal_finish(signal_queue_remove(queue, ~0UL), &info);) {
        info.__pad0 = mark;
        sys(SYS_rt_tgsigqueueinfo, runtime.pid, m_self()->tid, info.si_signo, &info);
    }
}

void signals_leave_with_m(struct thread *t, uint64_t set) {
    if (!(set &= t->signals.pending.set & ~ALWAYS_OPEN)) return;
    struct signal_queue own = {0};
    g_lock_own(&t->g);
    signal_queue_move(&own, &t->signals.pending, set);
    g_unlock(&t->g);
    lend(&own, 0);
}

uint64_t signals_lend(struct thread *t, uint64_t set) {
    set &= t->signals.mask & ~SIGNAL_BIT(POKE_SIGNAL);
    if (!(set & (t->signals.pending.set | process.held.set))) return 0;
    struct signal_queue own = {0}, shared = {0};
    g_lock_own(&t->g);
    signal_queue_move(&own, &t->signals.pending, set);
    g_unlock(&t->g);
    lock(&process.lock);
    signal_queue_move(&shared, &process.held, set & ~own.set);
    unlock(&process.lock);
    uint64_t lent = own.set | shared.set;
    if (lent & (ALWAYS_OPEN | PEEK(m_self()->mailbox->open))) m_mask(SIG_BLOCK, lent);
    lend(&own, LENT_MARK);
    lend(&shared, 0);
    return lent;
}

/* What has come meanwhile goes behind them. */
void signals_reclaim(struct thread *t, uint64_t lent) {
    if (!lent) return;
    struct mailbox *box = m_self()->mailbox;
    struct signal_queue own = {0}, shared = {0};
    for (siginfo_t info; signal_take_from_kernel(lent, &info);) {
        struct signal_queue *queue = info.__pad0 == LENT_MARK ? &own : &shared;
        info.__pad0 = 0;
        struct queued_signal *queued = queued_signal_remake(&info);
        if (queued && (queued = signal_queue_add(queue, queued, false))) queued_signal_free(queued);
    }
    g_lock_own(&t->g);
    signal_queue_put_back(&t->signals.pending, &own);
    g_unlock(&t->g);
    lock(&process.lock);
    process.offered &= ~shared.set;
    signal_queue_put_back(&process.held, &shared);
    offer_and_unlock(0, 0);
    if (lent & ALWAYS_OPEN) m_mask(SIG_UNBLOCK, lent & ALWAYS_OPEN);
    if (lent & PEEK(box->open)) box->muted = true;
}
