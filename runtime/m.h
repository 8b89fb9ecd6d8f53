/* An M: a kernel thread, which finds itself through GS.
 *
 * Two of them never take Gs from a run queue. sysmon watches the others. The first M is what
 * /proc/self and the parent process see, so it is kept for the first G, and sleeps once that G
 * has left it. */
#pragma once
#include "runtime/g.h"
#include "runtime/runtime.h"

enum { M_HELPERS = 2 };

/* Signals that a handler caught and could not pass on, since it may have interrupted anything. */
struct mailbox {
    _Atomic uint64_t claimed, filled;
    siginfo_t info[64];
};

struct m {
    void (*volatile entry)(void); /* where patched sites jump */
    struct m *self;
    struct g *volatile current;
    char *stack_top;
    uintptr_t scratch;
    volatile bool attention; /* a handler ran: do not enter the program or a call without looking */
    volatile bool in_program;
    volatile bool preempt;
    bool woke;                 /* made a G runnable, and has not yet asked for another M */
    bool spinning;             /* counted in sched.spinning */
    bool watching;             /* see idle.c */
    bool tainted;              /* has kernel state of one G: runs no other, and exits with it */
    bool lasting;              /* the kernel ties something to it, so it must not exit */
    bool lasting_for_others;   /* it was `lasting` before its owner came */
    bool starting;             /* counted in sched.starting */
    bool held, made_by_sysmon; /* how it starts */
    struct p *p;
    int tid;
    _Atomic uint32_t door; /* see poke.c */

    uint64_t counters[BARROW_COUNTER_COUNT];
    uint32_t waiting[BARROW_WAIT_COUNT]; /* parked here, less woken from here */
    uint64_t random;
    struct control_words words_left; /* by its last G, until it takes on the next */
    nanos spin_budget;
    unsigned failed_spins; /* in a row; its own */

    /* A call in progress; see handoff.c. */
    struct p *old_p;
    uint64_t call_token;
    struct lane *call_lane;
    int16_t *call_sleepiness;
    nanos sample_began;
    long sample_sleeps;
    struct g *adopted;

    nanos run_began, cpu_mark, cpu_unmarked; /* see cpu_time.c */

    _Alignas(CACHE_LINE) _Atomic uint32_t wakeup; /* a futex */
    struct p *given;                              /* written before `wakeup` */
    struct g *_Atomic owner;                      /* the G locked to it */
    _Atomic bool dismissed;                       /* its owner is gone: exit */
    bool idle;                                    /* on sched.idle_ms; sched.lock */
    struct link idle_link;
    struct errand *_Atomic errand;

    struct link link; /* ms.lock */
    char *stacks;     /* its own, then its signal handlers' */
    _Atomic int alive;

    struct mailbox *mailbox;
};

static_assert(offsetof(struct m, self) == M_SELF && offsetof(struct m, current) == M_CURRENT &&
                  offsetof(struct m, stack_top) == M_STACK_TOP &&
                  offsetof(struct m, scratch) == M_SCRATCH &&
                  offsetof(struct m, attention) == M_ATTENTION &&
                  offsetof(struct m, in_program) == M_IN_PROGRAM,
              "assembly.h");

extern struct all_ms {
    struct lock lock; /* held while one starts or exits */
    struct list all, exited;
    _Atomic uint32_t count, peak; /* an M counts until the kernel has let go of it */
    _Atomic uint32_t retired;     /* of those, how many are of no more use but must not exit */
    struct m *first, *sysmon;
    uint64_t counters[BARROW_COUNTER_COUNT]; /* of those that have exited */
    uint32_t waiting[BARROW_WAIT_COUNT];
} ms;

/* Only behind the gate: the program's code may be moved to another M at any instruction. */
static inline struct m *m_self(void) {
    struct m *m;
    __asm__ volatile("mov %%gs:%c1,%0" : "=r"(m) : "i"(M_SELF));
    return m;
}

#define COUNT_EVENT(m, name) ((m)->counters[BARROW_COUNT_##name]++)

/* A thread inherits its creator's kernel state, so only these may make Ms for general use. */
static inline bool m_is_clean(struct m *m) { return !m->tainted && !PEEK(m->owner); }

bool m_on_own_stacks(const struct m *m, uintptr_t sp);
stack_t m_signal_stack(const struct m *m);

/* Starting up. The helpers do nothing until they are released; abandoning undoes the rest. */
struct m *m_adopt_first(void);
bool m_start_helpers(void);
void m_release_helpers(void);
void m_abandon_first(void);

/* Starts an M, which is idle, or else locked to `owner` and has the caller's kernel state. NULL at
 * the limit, or if the kernel refuses. */
struct m *m_create(struct g *owner);
NORETURN void m_exit(struct m *m);

/* Frees what exited Ms left. True if some have still to go. */
bool ms_reap(void);

/* False if the time ran out. */
bool m_sleep(struct m *m, nanos timeout);
void m_wake(struct m *m, struct p *given);
