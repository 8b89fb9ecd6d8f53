/* An M: a kernel thread, which finds itself through a register.
 *
 * Two of them never take Gs from a run queue. sysmon watches the others. The first M is what
 * /proc/self and the parent process see, so it is kept for the first G, and sleeps once that G
 * has left it. */
#pragma once
#include "runtime/base/options.h"
#include "runtime/core/g.h"

/* Those two, and the fewest others: one can run Gs while another waits in the kernel. */
enum { M_HELPERS = 2, M_FEWEST = M_HELPERS + 2 };

/* Signals that a handler caught and could not pass on, since it may have interrupted anything. */
struct mailbox {
    _Atomic uint64_t claimed, filled;
    _Atomic uint64_t open;  /* at least the signals that the M lets in for the program */
    volatile bool muted;    /* a handler has blocked one of those */
    volatile int addressee; /* the G whose mask the M always has, or 0 */
    unsigned caught;
    siginfo_t info[64];
};

struct m {
    void (*volatile entry)(void); /* where patched sites jump */
    struct m *self;
    struct g *volatile current;
    char *stack_top;
    uintptr_t scratch[2];
    volatile bool attention; /* a handler ran: do not enter the program or a call without looking */
    volatile bool in_program;
    volatile bool preempt;
    bool woke;                 /* made a G runnable, and has not yet asked for another M */
    bool spinning;             /* counted in sched.spinning */
    bool watching;             /* see idle.c */
    bool has_private_state;    /* of one G, in the kernel: it runs no other, and exits with it */
    bool must_stay;            /* the kernel ties something to it, so it must not exit */
    bool has_forked;           /* the same, for as long as it has a child */
    bool stays_for_others;     /* it had to stay before its owner came */
    bool starting;             /* counted in sched.starting */
    bool held, made_by_sysmon; /* how it starts */
    _Atomic bool grips;        /* see grip.h */
    _Atomic uint8_t tenure;    /* enum tenure */
    struct p *p, *last_p;
    int tid;
    _Atomic uint32_t door; /* see poke.c */

    uint64_t counters[BARROW_COUNTER_COUNT];
    uint32_t waiting[BARROW_WAIT_COUNT]; /* parked here, less woken from here */
    struct delay_sampler {
        int32_t countdown; /* Gs to queue before the next is timed */
        uint32_t thinning; /* one in 2 to this power is */
        nanos last;
    } sampler;
    uint64_t random;
    struct control_words words_left; /* by its last G, until it takes on the next */
    nanos spin_budget;
    uint32_t handovers_seen;
    nanos handovers_seen_at;
    uint64_t last_exit_tick; /* of a G here; the layer above keeps these two */
    bool exits_are_frequent;
    bool awaits_peer;  /* its last G did */
    bool finds_events; /* its last poll did not have to wait */

    /* The kernel's counts for it as its G began to run; see grip.h. */
    _Atomic uint8_t probes_wanted; /* set by sysmon */
    struct probe {
        bool is_on, made_call;
        long major_faults, minor_faults, sleeps;
    } probe;

    /* A call in progress; see handoff.c. */
    struct p *old_p;
    uint64_t call_token;
    struct lane *call_lane;
    int16_t *call_sleepiness;
    int calls_to_sample;
    nanos sample_began;
    long sample_sleeps;
    struct g *adopted;

    nanos run_began, cpu_mark, cpu_unmarked; /* see cpu_time.c */
    const struct g *cpu_marked_for;

    _Alignas(CACHE_LINE) _Atomic uint32_t wakeup; /* a futex */
    struct p *given;                              /* written before `wakeup` */
    struct g *_Atomic owner;                      /* the G locked to it */
    _Atomic bool dismissed;                       /* its owner is gone: exit */
    bool idle;                                    /* on sched.idle_ms; sched.lock */
    struct link idle_link;
    struct remote_call *_Atomic remote_call;
    _Atomic bool owes_call_for_all;

    /* While it runs a G without a P; without_p.lock. */
    struct alone {
        struct link link;
        nanos seen_at, cpu, asleep_since;
        bool is_unlocked, is_stuck;
    } alone;

    struct link link; /* ms.lock */
    char *stacks;     /* its own, then its signal handlers' */
    _Atomic int alive;

    struct mailbox *mailbox;
};

CHECK_M_LAYOUT;

extern struct all_ms {
    struct lock lock; /* held while one starts or exits */
    struct list all, exited;
    _Atomic uint32_t count, peak; /* an M counts until the kernel has let go of it */
    _Atomic uint32_t retired;     /* of those, how many are of no more use but must not exit */
    _Atomic uint32_t stuck;       /* of those, how many have long been asleep in a page fault */
    _Atomic uint32_t leaving;     /* of those, how many are on the `exited` list */
    _Atomic uint32_t asked;       /* BARROW_MAXTHREADS */
    _Atomic uint32_t granted;     /* how many there were when the kernel last refused one, or 0 */
    _Atomic nanos refused_at;
    struct m *first, *sysmon;
    uint64_t counters[BARROW_COUNTER_COUNT]; /* of those that have exited */
    uint32_t waiting[BARROW_WAIT_COUNT];
} ms;

/* The most that there may be, besides those that are stuck: a fault cannot be made to queue. */
static inline unsigned ms_limit(void) { return MAX(PEEK(ms.asked), M_FEWEST); }

#define COUNT_EVENT(m, name) ((m)->counters[BARROW_COUNT_##name]++)

/* An M is clean if it is kept for no G. A thread inherits its creator's kernel state, so only clean
 * Ms may make Ms for general use. */
static inline bool m_is_clean(struct m *m) { return !m->has_private_state && !PEEK(m->owner); }

bool m_on_own_stacks(const struct m *m, uintptr_t sp);
stack_t m_signal_stack(const struct m *m);

/* What an M does all its life. It does not return. */
typedef void m_main(struct m *m);

/* Starting up. The helpers do nothing until they are released; abandoning undoes the rest. */
struct m *m_adopt_first(void);
bool m_start_helpers(m_main *scheduler, m_main *sysmon);
void m_release_helpers(void);
void m_abandon_first(void);

/* Starts an M, which is idle, or else locked to `owner` and has the caller's kernel state. NULL at
 * the limit, or if the kernel refuses. */
struct m *m_create(struct g *owner);
NORETURN void m_exit(struct m *m);

/* Returns if that would leave fewer Ms than that. */
void m_exit_unless_needed(struct m *m, uint32_t fewest);

/* The real-time priority of a kernel thread, or 0. A tid of 0 is the caller. */
uint8_t m_priority(int tid);
bool m_has_own_priority(int tid);

/* Whether the kernel ties something to the calling M, which would end if it exited. */
bool m_is_tied(struct m *m);

/* Frees what exited Ms left. True if some have still to go. */
bool ms_reap(void);

/* False if the time ran out. */
bool m_sleep(struct m *m, nanos timeout);
void m_wake(struct m *m, struct p *given);
