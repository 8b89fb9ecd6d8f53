/* What a process on barrow shows to the barrow command and the gdb script. It is not installed:
 * both sides come from one build, and a reader refuses any other BARROW_LAYOUT_VERSION.
 *
 * There are two ways in. The status file is a sealed memfd, opened through /proc/PID/fd, which
 * needs no right to attach. The Gs are in the process's own memory, found from that file or from
 * the exported pointer `barrow_g_chunks`. Nothing stops while it is read, and the program can
 * write to all of it: a reader trusts no count, index, pointer or string.
 *
 * Times are nanoseconds of CLOCK_MONOTONIC. */
#pragma once
#include <stdint.h>

#if defined(__x86_64__)
#include "arch/x86_64/barrow_registers.h"
#endif

#define BARROW_STATUS_NAME "barrow-status"
#define BARROW_LAYOUT_MAGIC 0x0a776f7272616221 /* "!barrow\n" */

enum {
    BARROW_LAYOUT_VERSION = 3,
    BARROW_MAX_PS = 256,
    BARROW_MAX_BOUNDS = 64,
    BARROW_CREATOR_FRAMES = 8,
    BARROW_DELAY_BUCKETS = 12,
    BARROW_TRACE_EVENTS = 1 << 18,
};

/* In every state but FREE and RUNNING, the G's registers are in its record. */
enum barrow_g_state {
    BARROW_G_FREE,
    BARROW_G_RUNNABLE,
    BARROW_G_RUNNING, /* on kernel thread m_tid, which has its registers */
    BARROW_G_IN_CALL, /* kernel thread m_tid is in the kernel for it: rax is the call's number */
    BARROW_G_WAITING, /* parked, holding no kernel thread: rax is the call's number */
};

/* Why a G waits, and what its `wait_on` then holds. */
#define BARROW_WAITS(X)                                                                            \
    X(FUTEX, "futex")   /* the word's address */                                                   \
    X(SLEEP, "sleep")   /* nothing */                                                              \
    X(READ, "read")     /* the descriptor; accept too */                                           \
    X(WRITE, "write")   /* the descriptor; connect too */                                          \
    X(POLL, "poll")     /* the epoll descriptor, or the first of those polled */                   \
    X(SIGNAL, "signal") /* nothing */                                                              \
    X(QUEUE, "queue")   /* an index into `bounds`: it waits for its turn at a kernel thread */

enum barrow_wait {
#define X(name, text) BARROW_WAIT_##name,
    BARROW_WAITS(X)
#undef X
        BARROW_WAIT_COUNT
};

/* Why a G is locked to its kernel thread. */
enum barrow_lock {
    BARROW_LOCK_ASKED = 1,       /* barrow_lock_os_thread, or for the length of one call */
    BARROW_LOCK_FOREIGN = 2,     /* inside a foreign call, or after barrow_enter_syscall */
    BARROW_LOCK_SCHEDULING = 4,  /* affinity, priority or policy */
    BARROW_LOCK_STATE = 8,       /* credentials, namespaces, a sandbox, ptrace and the like */
    BARROW_LOCK_RESOURCE = 16,   /* a shared robust or PI mutex, a CPU timer, a private ring */
    BARROW_LOCK_FILE_TABLE = 32, /* descriptors of its own */
    BARROW_LOCK_LENT = 64,       /* it holds a mutex that a real-time thread waits for */
};

/* A ucontext coroutine that waits in BARROW_COROUTINES=yield. */
struct barrow_coroutine {
    uint64_t next;    /* the next struct barrow_coroutine of this G, or 0 */
    uint64_t context; /* a ucontext_t with its registers */
    uint64_t wait_since;
    int32_t wait_on;
    uint8_t wait; /* enum barrow_wait */
};

/* The start of every G. */
struct barrow_g {
    struct barrow_registers registers;
    uint64_t fs_base;    /* its pthread_t */
    uint64_t wait_since; /* when it began to wait or entered the kernel, to within some ms */
    uint64_t wait_on;
    int32_t m_tid; /* the kernel thread that runs it, or last did */
    uint8_t state; /* enum barrow_g_state */
    uint8_t wait;  /* enum barrow_wait */
    uint8_t locks; /* enum barrow_lock */
    uint8_t bound; /* IN_CALL, or in a foreign call: an index into `bounds` */

    int32_t tid, creator_tid;
    /* Return addresses on the creator's stack, that of pthread_create first; then zeros. */
    uint64_t created_by[BARROW_CREATOR_FRAMES];
    uint64_t created_at;
    uint64_t cpu_time;              /* sampled, until the program asks for a thread's clock */
    uint64_t stack_low, stack_high; /* 0 if unknown; outside them, it is in a coroutine */
    uint64_t coroutines;            /* the first struct barrow_coroutine, or 0 */
    char name[16];
};

/* G number i of a chunk is at the chunk's address + first + i * stride. */
struct barrow_chunk {
    uint64_t next; /* the next chunk's address, or 0 */
    uint32_t first, stride, count;
};

/* Counters that only grow. */
#define BARROW_COUNTERS(X)                                                                         \
    X(SWITCHES, "switches", "Times that a G was given a kernel thread")                            \
    X(STEALS, "steals", "Times that a P took work from another")                                   \
    X(HANDOFFS, "handoffs", "Times that a blocked kernel thread gave up its P")                    \
    X(PREEMPTIONS, "preemptions", "Times that a busy G was made to yield")                         \
    X(POLLS, "polls", "Calls of the netpoller")                                                    \
    X(QUEUED, "queued_calls", "Calls that waited for their turn at a kernel thread")               \
    X(TRAPS, "traps", "System calls caught by signal, the slow way")                               \
    X(PATCHED, "patched", "Call sites patched to enter barrow directly")                           \
    X(REFUSED, "refused_gs", "Threads that BARROW_MAXGS did not let start")                        \
    X(FOREIGN_CALLS, "foreign_calls", "Calls of functions named in BARROW_FOREIGN")

enum barrow_counter {
#define X(name, text, help) BARROW_COUNT_##name,
    BARROW_COUNTERS(X)
#undef X
        BARROW_COUNTER_COUNT
};

enum barrow_p_state { BARROW_P_IDLE, BARROW_P_RUNNING, BARROW_P_IN_CALL };

struct barrow_p {
    uint32_t state;  /* enum barrow_p_state */
    uint32_t queued; /* runnable Gs */
    int32_t m_tid, g_tid;
    uint64_t switches;
};

/* The first three bounds are these; each of the rest is a filesystem. */
enum { BARROW_BOUND_PEERS, BARROW_BOUND_FOREIGN, BARROW_BOUND_OTHER_FILES, BARROW_BOUND_FIRST_FS };

/* A limit on the kernel threads that one kind of call may block. */
struct barrow_bound {
    uint64_t device; /* major << 32 | minor */
    uint64_t completed;
    uint32_t limit; /* 0: only BARROW_MAXTHREADS limits it */
    uint32_t blocked, queued;
    uint32_t automatic;
    char name[224]; /* the mount point, or what the bound is for */
};

/* How long Gs stayed runnable before they ran, estimated from a sample. Bucket i counts the delays
 * that are no longer than BARROW_DELAY_LIMIT(i) and fit no earlier one; the last counts the rest.
 */
struct barrow_delays {
    uint64_t buckets[BARROW_DELAY_BUCKETS];
    uint64_t sum;
};
#define BARROW_DELAY_LIMIT(bucket) (UINT64_C(4000) << 2 * (bucket))

/* sysmon rewrites this about ten times a second while the process is busy, and once more before it
 * goes idle. */
struct barrow_summary {
    uint64_t updated_at;
    uint64_t gs_started; /* the first G included */
    uint32_t gs, peak_gs, runnable_gs, locked_gs;
    uint32_t threads, peak_threads, max_threads;
    uint32_t spinning_ms, idle_ms, polling_ms, blocked_ms;
    uint32_t maxprocs, idle_ps, global_queue;
    uint32_t bound_count, coroutines_yield;
    uint32_t max_gs, io_threads; /* 0: no cap, and automatic */
    uint32_t waiting[BARROW_WAIT_COUNT];
    uint64_t counters[BARROW_COUNTER_COUNT];
    struct barrow_delays delays;
    struct barrow_p ps[BARROW_MAX_PS];
    struct barrow_bound bounds[BARROW_MAX_BOUNDS];
};

enum barrow_event_kind {
    BARROW_EVENT_RUN,     /* g_tid starts to run on p */
    BARROW_EVENT_PARK,    /* it stops; detail is an enum barrow_wait */
    BARROW_EVENT_PREEMPT, /* it stops, and stays runnable */
    BARROW_EVENT_YIELD,   /* the same, by its own choice */
    BARROW_EVENT_EXIT,
    BARROW_EVENT_HANDOFF, /* it stays in the kernel and p goes on; detail is the call's number */
    BARROW_EVENT_STEAL,   /* p takes g_tid, and perhaps more; detail is the victim P */
};

/* Event number n is in slot n % BARROW_TRACE_EVENTS, and is whole while its sequence is n + 1. */
struct barrow_event {
    uint64_t sequence;
    uint64_t time;
    int32_t g_tid, m_tid;
    int16_t p; /* -1: none */
    uint16_t kind;
    uint32_t detail;
};

/* The limits that `barrow set` changes. */
enum barrow_knob {
    BARROW_KNOB_MAXPROCS,
    BARROW_KNOB_MAXTHREADS,
    BARROW_KNOB_MAXGS,
    BARROW_KNOB_IOTHREADS,
    BARROW_KNOB_COUNT,
};
#define BARROW_KNOB_DEFAULT UINT32_MAX

/* A process that stays on kernel threads has no status file, and its sandbox may allow no call that
 * could make one. So it leaves this among the library's variables, where `magic` marks it. */
#define BARROW_NOTE_MAGIC "!barrow note 1\n"
#define BARROW_NOTE_EXCLUDED "BARROW_ONLY does not name it"
struct barrow_note {
    char magic[16];
    char release[16];
    char reason[224]; /* empty unless it has stayed native, or BARROW_ONLY leaves it out */
};

/* The status file. Its first three fields are the same in every version. */
struct barrow_status {
    uint64_t magic;
    uint32_t version;
    int32_t pid; /* in the process's own namespace */
    uint64_t started_at;
    uint64_t g_chunks; /* the address of barrow_g_chunks, which holds the first chunk's address */
    uint64_t sequence; /* odd while `summary` is being written */
    struct barrow_summary summary;
    char release[16];

    /* The command stores a new value here, or BARROW_KNOB_DEFAULT. Within a second sysmon applies
     * it, rewrites the summary, and then stores 0. */
    uint32_t knobs[BARROW_KNOB_COUNT];

    /* The command writes this too. Events are recorded until this time, or for the next two seconds
     * at most, so a tracer keeps pushing it on and a dead tracer costs nothing. */
    uint64_t trace_until;
    uint64_t events_begun;
    _Alignas(4096) struct barrow_event events[BARROW_TRACE_EVENTS];
};
