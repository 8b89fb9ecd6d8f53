/* Pending signals. gs.lock guards every queue.
 *
 * A G stores its mask and then reads what is pending, while a sender does the reverse, so one of
 * them always sees that the other must act. */
#include "interpose/signal/signal.h"
#include "runtime/base/pool.h"
#include "runtime/core/poke.h"

#include <sys/resource.h>

enum { FIRST_QUEUED_SIGNAL = 32, LENT_MARK = 0x6c656e74 };

struct process_signals process_signals PER_PROCESS;

static struct {
    struct signal_queue held; /* for the process, but no longer in the kernel */
    uint64_t in_kernel;
    uint64_t queued; /* in all queues */
    int last_taker[SIGNALS + 1];
} process PER_PROCESS;

static void publish(void) { process_signals.pending = process.in_kernel | process.held.set; }

static bool is_over_limit(const siginfo_t *info) {
    struct rlimit limit = {0};
    return info->si_signo > SIGNAL_SET_ID && info->si_code != SI_TIMER &&
           sys(SYS_prlimit64, 0, RLIMIT_SIGPENDING, NULL, &limit) == 0 &&
           process.queued >= limit.rlim_cur;
}

/* A timer has one signal pending at most, which counts the rest. */
static bool merge_overrun(struct signal_queue *queue, const siginfo_t *info) {
    FOR_EACH (queued, &queue->list, struct queued_signal, link) {
        if (queued->info.si_code != SI_TIMER || queued->info.si_timerid != info->si_timerid)
            continue;
        queued->info.si_overrun += 1 + info->si_overrun;
        return true;
    }
    return false;
}

static long push(struct signal_queue *queue, const siginfo_t *info) {
    uint64_t bit = SIGNAL_BIT(info->si_signo);
    if ((queue->set & bit) && (info->si_code == SI_TIMER ? merge_overrun(queue, info)
                                                         : info->si_signo < FIRST_QUEUED_SIGNAL))
        return 0;
    struct queued_signal *queued = is_over_limit(info) ? NULL : memory_take(sizeof *queued);
    if (!queued) return -EAGAIN;
    queued->info = *info;
    list_append(&queue->list, &queued->link);
    queue->set |= bit;
    process.queued++;
    return 0;
}

static struct queued_signal *first_from(struct link *link, int signal) {
    while (link && OWNER(link, struct queued_signal, link)->info.si_signo != signal)
        link = link->next;
    return OWNER(link, struct queued_signal, link);
}

static bool pop(struct signal_queue *queue, uint64_t set, siginfo_t *info) {
    if (!(set &= queue->set)) return false;
    int signal = __builtin_ctzl(set & FAULTS ? set & FAULTS : set) + 1;
    struct queued_signal *queued = first_from(queue->list.first, signal);
    if (!first_from(queued->link.next, signal)) queue->set &= ~SIGNAL_BIT(signal);
    list_remove(&queue->list, &queued->link);
    *info = queued->info;
    memory_give(queued, sizeof *queued);
    process.queued--;
    return true;
}

static bool accepts(struct g *g, void *signal) {
    const struct thread_signals *signals = &thread_of(g)->signals;
    return signals->has_mask && (~signals->mask | signals->awaited) & SIGNAL_BIT(*(int *)signal);
}

static bool wake_if_watching_files(struct g *g, void *unused) {
    (void)unused;
    atomic_thread_fence(memory_order_seq_cst);
    bool is_waiting = g->record.state == BARROW_G_WAITING;
    atomic_signal_fence(memory_order_seq_cst); /* only then is `wait` this wait's */
    if (thread_of(g)->call.polls_in_kernel)
        poke_g(g);
    else if (!is_waiting || g->record.wait == BARROW_WAIT_READ ||
             g->record.wait == BARROW_WAIT_POLL)
        g_wake_behind(g);
    return false;
}

static long send_to(struct thread *t, const siginfo_t *info) {
    int signal = info->si_signo;
    struct action action = action_of(signal, false);
    if (action_ignores(signal, &action) && !(t->signals.mask & SIGNAL_BIT(signal))) return 0;
    long result = push(&t->signals.pending, info);
    if (accepts(&t->g, &signal))
        poke_g(&t->g);
    else if (process_signals.by_file & SIGNAL_BIT(signal))
        wake_if_watching_files(&t->g, NULL);
    return result;
}

long signal_send(int tid, const siginfo_t *info) {
    lock(&gs.lock);
    struct thread *t = thread_lock(tid);
    long result = !t ? -ESRCH : info->si_signo ? send_to(t, info) : 0;
    if (t) thread_unlock(t);
    unlock(&gs.lock);
    return result;
}

void signal_force(struct thread *t, const siginfo_t *info) {
    struct action action = action_of(info->si_signo, false);
    siginfo_t shown = *info;
    if (t->g.exact) {
        uintptr_t pc = registers_pc(registers_of(t)), program_pc = interpose.program_pc(pc);
        if ((uintptr_t)shown.si_addr == pc) shown.si_addr = (void *)program_pc;
        registers_set_pc(registers_of(t), program_pc);
    }
    if (!action_has_handler(&action) || (t->signals.mask & SIGNAL_BIT(info->si_signo)))
        signal_kill_process(t, &shown);
    signal_send(tid_of(t), &shown);
}

/* The first G by preference, as on Linux. */
static struct g *choose_taker(int signal) {
    struct g *g = gs.first;
    if (g && accepts(g, &signal)) return g;
    if ((g = g_lock(process.last_taker[signal]))) g_unlock(g);
    if (!g || !accepts(g, &signal)) g = gs_visit(accepts, &signal);
    if (g) process.last_taker[signal] = g->record.tid;
    return g;
}

/* Returns the signals that the kernel may now act on by itself. */
static uint64_t offer(void) {
    uint64_t unhandled = 0;
    publish();
    for (uint64_t left = process_signals.pending; left; left &= left - 1) {
        int signal = __builtin_ctzl(left) + 1;
        uint64_t bit = SIGNAL_BIT(signal);
        struct g *taker = choose_taker(signal);
        if (!taker) continue;
        if (bit & process.in_kernel & ~signals_handled & ~thread_of(taker)->signals.mask)
            unhandled |= bit;
        else
            poke_g(taker);
    }
    return unhandled;
}

long signal_hold(const siginfo_t *info) {
    lock(&gs.lock);
    int signal = info->si_signo;
    struct action action = action_of(signal, false);
    const struct thread *first = thread_of(gs.first);
    bool dropped =
        action_ignores(signal, &action) && first && !(first->signals.mask & SIGNAL_BIT(signal));
    long result = dropped ? 0 : push(&process.held, info);
    offer();
    if (process_signals.by_file & SIGNAL_BIT(signal)) gs_visit(wake_if_watching_files, NULL);
    unlock(&gs.lock);
    return result;
}

static bool dequeue_from_kernel(uint64_t set, siginfo_t *info) {
    return set && sys(SYS_rt_sigtimedwait, &set, info, &(struct timespec){0}, sizeof set) > 0;
}

APART void signals_collect(void) {
    for (uint64_t unhandled = 1; unhandled;) {
        for (siginfo_t info; dequeue_from_kernel(process_signals.for_owners & ~ALWAYS_OPEN, &info);)
            if (signal_send(process_signals.owner_of(&info), &info) < 0) signal_hold(&info);
        lock(&gs.lock);
        sys(SYS_rt_sigpending, &process.in_kernel, sizeof process.in_kernel);
        process.in_kernel &= ~ALWAYS_OPEN;
        unhandled = offer();
        /* Under the lock, or it might let in a later signal, which the G has blocked by then. */
        if (unhandled) m_mask(SIG_SETMASK, m_mask(SIG_UNBLOCK, unhandled));
        unlock(&gs.lock);
    }
}

bool signal_dequeue(struct thread *t, uint64_t set, siginfo_t *info) {
    if (!(set & (t->signals.pending.set | process_signals.pending))) return false;
    lock(&gs.lock);
    bool found = pop(&t->signals.pending, set, info) || pop(&process.held, set, info);
    uint64_t in_kernel = found ? 0 : set & process.in_kernel;
    if (in_kernel) {
        found = dequeue_from_kernel(in_kernel, info);
        sys(SYS_rt_sigpending, &process.in_kernel, sizeof process.in_kernel);
        process.in_kernel &= ~ALWAYS_OPEN;
    }
    publish();
    unlock(&gs.lock);
    if (found && info->si_code == SI_TIMER) timer_signal_taken(info);
    return found;
}

static bool discard_from(struct g *g, void *set) {
    for (siginfo_t info; pop(&thread_of(g)->signals.pending, *(uint64_t *)set, &info);) {
    }
    return false;
}

void signals_discard(uint64_t set) {
    lock(&gs.lock);
    for (siginfo_t info; pop(&process.held, set, &info);) {
    }
    if (process.queued) gs_visit(discard_from, &set);
    process.in_kernel &= ~set;
    publish();
    unlock(&gs.lock);
}

void signals_of_exiting(struct thread *t) {
    if (t->signals.pending.set) {
        lock(&gs.lock);
        discard_from(&t->g, &(uint64_t){~0UL});
        unlock(&gs.lock);
    }
    if (process_signals.pending & (~t->signals.mask | t->signals.awaited)) signals_collect();
}

COLD bool signal_take(struct thread *t) {
    struct thread_signals *signals = &t->signals;
    signals_sort_caught(t);
    if (signals->taken) return true;
    if (!atomic_exchange(&t->g.attention, false)) return false;
    for (siginfo_t info; signal_dequeue(t, ~signals->mask & ~signals->awaited, &info);) {
        struct action action = action_of(info.si_signo, true);
        if (action_ignores(info.si_signo, &action)) continue;
        if (!action_has_handler(&action)) {
            signal_act_by_default(t, &info);
            continue;
        }
        signals->taken = memory_take(sizeof *signals->taken);
        if (!signals->taken) fatal("no memory to deliver a signal");
        *signals->taken = (struct queued_signal){.info = info, .action = action};
        t->g.attention = true;
        return true;
    }
    return false;
}

/* The kernel keeps the padding after si_code, so a mark there tells the G's own from the rest. */
static uint64_t lend_from(struct signal_queue *queue, uint64_t set, int mark) {
    uint64_t lent = set & queue->set;
    if (lent & ALWAYS_OPEN) m_mask(SIG_BLOCK, lent);
    for (siginfo_t info; pop(queue, lent, &info);) {
        info.__pad0 = mark;
        sys(SYS_rt_tgsigqueueinfo, runtime.pid, m_self()->tid, info.si_signo, &info);
    }
    return lent;
}

uint64_t signals_hidden_from_files(const struct thread *t) {
    return (t->signals.pending.set | process.held.set) & process_signals.by_file;
}

uint64_t signals_lend(struct thread *t, uint64_t set) {
    set &= t->signals.mask & ~SIGNAL_BIT(POKE_SIGNAL);
    if (!(set & (t->signals.pending.set | process.held.set))) return 0;
    lock(&gs.lock);
    uint64_t lent = lend_from(&t->signals.pending, set, LENT_MARK);
    lent |= lend_from(&process.held, set & ~lent, 0);
    unlock(&gs.lock);
    return lent;
}

void signals_reclaim(struct thread *t, uint64_t lent) {
    if (!lent) return;
    lock(&gs.lock);
    for (siginfo_t info; dequeue_from_kernel(lent, &info);) {
        struct signal_queue *queue = info.__pad0 == LENT_MARK ? &t->signals.pending : &process.held;
        info.__pad0 = 0;
        push(queue, &info);
    }
    offer();
    unlock(&gs.lock);
    if (lent & ALWAYS_OPEN) m_mask(SIG_UNBLOCK, lent & ALWAYS_OPEN);
}
