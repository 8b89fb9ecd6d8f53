#include "runtime/core/m.h"

#include "runtime/base/policy.h"
#include "runtime/base/pool.h"
#include "runtime/core/p.h"
#include "runtime/core/poke.h"
#include "runtime/core/sysmon_identity.h"

#include <linux/futex.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/wait.h>

/* One mapping: a guard page, the stack, the signal stack, the mailbox. */
enum {
    STACK_END = PAGE + (96 << 10),
    SIGNAL_STACK_END = STACK_END + (64 << 10),
    MAPPING_SIZE = SIGNAL_STACK_END + ROUND_UP(sizeof(struct mailbox), PAGE),
};

_Alignas(CACHE_LINE) struct all_ms ms PER_PROCESS;
static struct pool pool PER_PROCESS; /* ms.lock */
static void *earlier_m_register;
static m_main *scheduler_main, *sysmon_main;

bool m_on_own_stacks(const struct m *m, uintptr_t sp) {
    return sp - (uintptr_t)m->stacks <= SIGNAL_STACK_END;
}

stack_t m_signal_stack(const struct m *m) {
    return (stack_t){.ss_sp = m->stacks + STACK_END, .ss_size = SIGNAL_STACK_END - STACK_END};
}

static struct m *allocate(void) {
    char *stacks = pages_map(MAPPING_SIZE);
    struct m *m = stacks ? pool_take(&pool, sizeof *m) : NULL;
    if (!m) {
        if (stacks) pages_unmap(stacks, MAPPING_SIZE);
        return NULL;
    }
    sys(SYS_mprotect, stacks, PAGE, PROT_NONE);
    *m = (struct m){.entry = runtime.hooks.gate,
                    .self = m,
                    .grips = true,
                    .stacks = stacks,
                    .stack_top = stacks + STACK_END,
                    .mailbox = (struct mailbox *)(stacks + SIGNAL_STACK_END),
                    .random = runtime.seed ? runtime.seed * (ms.count + 1) : (uintptr_t)m,
                    .alive = 1};
    return m;
}

static void release(struct m *m) {
    pages_unmap(m->stacks, MAPPING_SIZE);
    pool_give(&pool, m);
}

static void enroll(struct m *m) {
    list_append(&ms.all, &m->link);
    if (++ms.count > ms.peak) ms.peak = ms.count;
}

struct m *m_adopt_first(void) {
    struct m *m = allocate();
    if (!m) return NULL;
    m->tid = runtime.pid;
    m->must_stay = true;
    ms.first = m;
    ms.asked = runtime.max_threads;
    enroll(m);
    earlier_m_register = cpu_m_register();
    cpu_set_m_register(m);
    return m;
}

static void begin(struct m *m) {
    cpu_set_m_register(m);
    m->tid = (int)sys(SYS_gettid);
    vectors_reset(); /* they are a copy of some G's, perhaps with numbers on the x87 stack */
    if (m->made_by_sysmon) sysmon_identity_shed();
    if (m->held) m_sleep(m, NEVER);
    if (m->held && m->dismissed) sys(SYS_exit, 0);
    runtime.hooks.m_started(m);
}

static NORETURN void run(struct m *m) {
    begin(m);
    scheduler_main(m);
    __builtin_unreachable();
}

static NORETURN void run_sysmon(struct m *m) {
    begin(m);
    sysmon_main(m);
    __builtin_unreachable();
}

/* The kernel clears `alive` a little before it stops counting the thread against its limits. */
static bool is_gone(const struct m *m) {
    return !m->alive && sys(SYS_tgkill, runtime.pid, m->tid, 0) != 0;
}

static bool reap_locked(void) {
    for (struct link *link = ms.exited.first, *next; link; link = next) {
        struct m *m = CONTAINER_OF(link, struct m, link);
        next = link->next;
        if (!is_gone(m)) continue;
        list_remove(&ms.exited, link);
        ms.count--;
        ms.leaving--;
        release(m);
    }
    return ms.exited.first;
}

bool ms_reap(void) {
    lock(&ms.lock);
    bool more = reap_locked();
    unlock(&ms.lock);
    return more;
}

static void note_refusal(void) {
    ms.granted = ms.count;
    ms.refused_at = PEEK(clock_coarse);
}

static struct m *start(void (*function)(struct m *), struct g *owner, bool held) {
    bool starting = function == run && !owner;
    sched.starting += starting;
    lock(&ms.lock);
    reap_locked();
    struct m *m = NULL;
    if (ms.count < ms_limit() + ms.stuck) {
        uint64_t all = ~0UL, mask = 0;
        m = allocate();
        long tid = -ENOMEM;
        if (m) {
            m->owner = owner;
            m->starting = starting;
            m->held = held;
            m->made_by_sysmon = m_self() == ms.sysmon;
            m->has_private_state = owner && !m_is_clean(m_self());
            sys(SYS_rt_sigprocmask, SIG_SETMASK, &all, &mask, sizeof all);
            remote_call_serve(m_self());
            tid = m_clone(CLONE_OWN_THREAD, m->stack_top, &m->alive, function, m);
            sys(SYS_rt_sigprocmask, SIG_SETMASK, &mask, NULL, sizeof mask);
        }
        if (tid > 0) {
            m->tid = (int)tid;
            enroll(m);
        } else {
            if (m) release(m);
            m = NULL;
            if (m_is_clean(m_self())) note_refusal();
        }
    }
    unlock(&ms.lock);
    if (!m) sched.starting -= starting;
    return m;
}

struct m *m_create(struct g *owner) {
    ASSERT(owner || m_is_clean(m_self()));
    return start(run, owner, false);
}

/* The first G may park at once, so there must be an M to go on with. The kernel may refuse more at
 * any time, so there must also be one to spare. */
bool m_start_helpers(m_main *scheduler, m_main *sysmon) {
    scheduler_main = scheduler;
    sysmon_main = sysmon;
    ms.sysmon = start(run_sysmon, NULL, true);
    return ms.sysmon && start(run, NULL, true) && start(run, NULL, true);
}

void m_release_helpers(void) {
    lock(&ms.lock);
    FOR_EACH (m, &ms.all, struct m, link)
        if (m->held) m_wake(m, NULL);
    unlock(&ms.lock);
}

void m_abandon_first(void) {
    if (ms.first) cpu_set_m_register(earlier_m_register);
    for (struct m *m; (m = OWNER(list_pop(&ms.all), struct m, link)); release(m)) {
        if (m == ms.first) continue;
        m->dismissed = true;
        m_wake(m, NULL);
        while (!is_gone(m)) clock_pause(20 * MICROSECOND);
    }
    pool_destroy(&pool);
    memset(&ms, 0, sizeof ms);
}

static NORETURN void exit_and_unlock(struct m *m) {
    ASSERT(m != ms.first && !m->p);
    ms.leaving++;
    remote_call_serve(m);
    list_remove(&ms.all, &m->link);
    list_append(&ms.exited, &m->link);
    for (int i = 0; i < BARROW_COUNTER_COUNT; i++) ms.counters[i] += m->counters[i];
    for (int i = 0; i < BARROW_WAIT_COUNT; i++) ms.waiting[i] += m->waiting[i];
    unlock(&ms.lock);
    sys(SYS_rt_sigprocmask, SIG_SETMASK, &(uint64_t){~0UL}, NULL, sizeof(uint64_t));
    sysmon_wake();
    for (;;) sys(SYS_exit, 0);
}

void m_exit(struct m *m) {
    lock(&ms.lock);
    exit_and_unlock(m);
}

void m_exit_unless_needed(struct m *m, uint32_t fewest) {
    lock(&ms.lock);
    if (ms.count - ms.leaving > fewest) exit_and_unlock(m);
    unlock(&ms.lock);
}

static struct kernel_policy policy_of(int tid) {
    struct kernel_policy policy = {0};
    if (sandbox_allows(SYS_sched_getattr)) sys(SYS_sched_getattr, tid, &policy, sizeof policy);
    return policy;
}

uint8_t m_priority(int tid) {
    enum { ABOVE_ALL = 100 };
    struct kernel_policy policy = policy_of(tid);
    return policy.kind == SCHED_DEADLINE ? ABOVE_ALL : (uint8_t)policy.priority;
}

bool m_has_own_priority(int tid) {
    struct kernel_policy own = policy_of(tid), usual = policy_of(ms.sysmon->tid);
    return own.kind != usual.kind || own.nice != usual.nice || own.priority != usual.priority;
}

/* PR_SET_PDEATHSIG and PTRACE_TRACEME follow the thread that forked, not its process. */
bool m_is_tied(struct m *m) {
    siginfo_t info;
    if (m->has_forked && sandbox_allows(SYS_waitid) &&
        sys(SYS_waitid, P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT | __WNOTHREAD | __WALL) ==
            -ECHILD)
        m->has_forked = false;
    return m->must_stay || m->has_forked;
}

enum { AWAKE, ROUSED, ASLEEP };

bool m_sleep(struct m *m, nanos timeout) {
    struct timespec until = timespec_of(timeout == NEVER ? 0 : clock_now() + timeout);
    for (;;) {
        uint32_t state = AWAKE;
        if (!atomic_compare_exchange_strong(&m->wakeup, &state, ASLEEP) && state == ROUSED) {
            STORE(m->wakeup, AWAKE); /* nobody wakes it again until it has acted on this */
            return true;
        }
        if (sys(SYS_futex, &m->wakeup, FUTEX_WAIT_BITSET_PRIVATE, ASLEEP,
                timeout == NEVER ? NULL : &until, NULL, FUTEX_BITSET_MATCH_ANY) == -ETIMEDOUT)
            return false;
    }
}

void m_wake(struct m *m, struct p *given) {
    m->given = given;
    if (atomic_exchange(&m->wakeup, ROUSED) == ASLEEP)
        sys(SYS_futex, &m->wakeup, FUTEX_WAKE_PRIVATE, 1);
}
