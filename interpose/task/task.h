/* interpose/task: a thread of the program, which is a G and all that the kernel would keep for it.
 * This folder finds threads by their ids, and runs their seccomp filters. It uses interpose/arch
 * and runtime/, and handles no call.
 *
 * A thread's fields belong to the M that runs it, unless a comment names their guard. A thread that
 * is found by its tid is locked, and does not exit until it is unlocked. */
#pragma once
#include "interpose/arch/arch.h"
#include "interpose/task/io_wait.h"
#include "interpose/task/options.h"
#include "runtime/wait/netpoll.h"

struct thread;

/* A handler runs one system call. It returns the result, or one of the values below. After
 * CALL_PARKED or CALL_MOVES it is called again from the top; see runtime/core/g.h. */
typedef long handler(struct thread *t);

enum {
    /* A signal has been taken. These are the kernel's ERESTARTSYS and ERESTARTNOINTR. */
    RESTART_IF_ASKED = -512,
    RESTART_ALWAYS = -513,

    CALL_PARKED = -4000,
    CALL_MOVES = -4001,  /* to the M that the G is now locked to */
    CALL_YIELDS = -4002, /* it returns 0, once others have run */
    CALL_EXITS = -4003,
    CALL_JUMPED = -4004, /* the registers have been set */
};

static inline bool call_is_unfinished(long result) {
    return result == CALL_PARKED || result == CALL_MOVES;
}

enum { CALL_COUNT = 472 };

/* A row of calls.def. */
struct call_kind {
    long (*handler)(struct thread *t);
    /* Which argument is the descriptor, the path, the open flags and a tid, counting from 1. */
    uint8_t fd, path, flags, tid;
    uint8_t lane;  /* enum lane_kind */
    bool is_plain; /* it only reads, and never waits: the gate makes it by itself */
    bool creates;  /* returns a new descriptor */
};

/* The call in progress. It starts as zeros, with no deadline. */
struct call {
    const struct call_kind *kind;
    long (*handler)(struct thread *t);
    void (*cleanup)(struct thread *t); /* runs when it ends, however it does */
    nanos until;                       /* on `clock` */
    nanos now;                         /* when `until` was set, unless it has parked since; or 0 */
    long progress, kept;               /* the handler's own */
    uint8_t stage;                     /* the handler's own */
    uint8_t clock;
    uint8_t bound;                /* that its path has been found to lead to, or 0 */
    _Atomic bool polls_in_kernel; /* so a signal for a signalfd must interrupt it */
    bool waited;
    bool tries_only;      /* for a coroutine: it must neither park nor wait in the kernel */
    bool is_last_try : 1; /* a handler has interrupted that coroutine */
    /* It was waiting in the kernel until barrow broke it off; the second if that gave EINTR. */
    bool was_broken_off : 1, never_restarts : 1;
    bool ends_turn : 1; /* the G goes behind the others afterwards */
    bool committed;     /* it has had an effect, and no signal may end it */
};

static_assert(sizeof(struct call) <= CACHE_LINE, "every call clears it");

/* The bucket's lock guards a waiter, until `woken` is set. */
struct futex_waiter {
    _Atomic uintptr_t word;
    struct futex_waiter *next, *previous; /* a ring of those on one word */
    struct futex_waiter *next_word;       /* in the first of each ring */
    struct thread *thread;
    uint32_t bitset;
    uint8_t priority;
    _Atomic bool woken;
    bool in_kernel; /* the G also waits for shared words, and must be woken through `doorbell` */
};

struct pi_waiter {
    struct link link;
    uintptr_t word, requeue_to;
    int lends_to;     /* the thread that has its priority, or 0 */
    uint8_t priority; /* its own, or what those who wait for it have */
    _Atomic bool owns;
};

struct signal_queue {
    _Atomic uint64_t set;
    struct list list;
};

struct thread_signals {
    _Atomic uint64_t mask;
    struct signal_queue pending; /* its lock */
    _Atomic uint64_t awaited;    /* by sigtimedwait */
    struct queued_signal *taken; /* its handler is about to run */
    uint64_t usual_mask;         /* while a call has replaced it */
    _Atomic bool has_mask;       /* a new G can be found before it has */
    bool mask_is_replaced;
    /* See interpose/signal/listen.c. The steady mask is kept only while its M needs it. */
    _Atomic bool is_addressed;
    _Atomic uint64_t claims, steady_mask;
    struct fault_detail fault;
    stack_t alternate;
};

struct thread {
    struct g g;
    struct call call;
    struct {
        const struct descriptor *d;
        uint32_t left_at; /* the G's, which has not moved if it has run ever since */
    } last_write;
    const struct filter *_Atomic filter; /* seccomp */
    bool verbatim; /* descriptor calls reach the kernel as they are, and block its M */
    struct thread_signals signals;
    struct rseq_registration rseq;
    uintptr_t tid_word, robust_list;
    uint64_t started_at_tick;  /* or a little earlier; see memory/stack_age.h */
    _Atomic uint32_t pi_proxy; /* see futex/pi.c */
    struct stack *fresh_stack; /* for the thread that it is creating */
    _Atomic uint32_t bell;     /* moves when one of its waiting coroutines may be ready */
    uint32_t tid_holds;
    _Atomic int shown_tid;     /* the M's that glibc last took for its own; see tcb.h */
    _Atomic bool has_resource; /* is locked for BARROW_LOCK_RESOURCE, with or without `tid_holds` */
    uint64_t timer_slack;      /* 0: the M's */
    /* Each wait fills its member, so a new thread's is not cleared. */
    union {
        struct futex_waiter futex;
        struct pi_waiter pi;
        struct link signal;
        struct {
            struct link link;
            int pid;
        } child;
        struct {
            struct futex_waiter *each;
            _Atomic uint32_t doorbell;
        } futexes;
        struct io_wait io;
    } wait;
};

static inline struct thread *thread_of(struct g *g) { return (struct thread *)g; }
static inline struct barrow_registers *registers_of(struct thread *t) {
    return &t->g.record.registers;
}
static inline int tid_of(const struct thread *t) { return t->g.record.tid; }
static inline long number_of(const struct thread *t) {
    return registers_call_number(&t->g.record.registers);
}
static inline const struct call_kind *call_kind_of(const struct thread *t) { return t->call.kind; }
static inline const uint64_t *arguments_of(const struct thread *t) {
    return t->g.record.registers.arg;
}

/* Finds and locks a thread by its tid, or by that of the M that it is locked to. */
struct thread *thread_lock(int tid);
static inline void thread_unlock(const struct thread *t) { g_unlock(&t->g); }

/* Whether the tid is of this process, or could only be. */
bool tid_is_ours(int tid);

/* The kernel thread that has the state of that thread: its own, or else a clean one. Other
 * processes' tids come back unchanged. Minus ESRCH if it has exited. */
int tid_in_kernel(int tid);

/* The thread that is locked to that kernel thread. Any other tid comes back unchanged. */
int tid_for_program(int kernel_tid);

bool thread_name_get(int tid, char name[16]);
bool thread_name_set(int tid, const char *name, size_t length);

/* What the wrapper of pthread_create noted, or zeros outside it. */
struct creation thread_creation(void);
