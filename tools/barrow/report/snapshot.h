/* Every thread of a program, in the same terms whether it is a G or a kernel thread. The process
 * keeps running, so each thread is true of some instant, but not all of the same one. */
#pragma once
#include "languages/languages.h"
#include "target/calls.h"

enum thread_state {
    THREAD_RUNNING,
    THREAD_RUNNABLE,
    THREAD_BLOCKED, /* a kernel thread sleeps for it */
    THREAD_PARKED,
    THREAD_QUEUED, /* for its turn at a kernel thread */
};

struct futex_wait {
    const char *kind; /* "mutex", "semaphore" and so on; NULL if it waits on no futex */
    bool is_lock, is_join, timed;
    uint64_t address;
    pid_t owner; /* own_tid of the thread that it waits for, or 0 */
};

struct thread {
    pid_t tid;        /* as the user knows it */
    pid_t own_tid;    /* as the program does, which differs in a container */
    pid_t kernel_tid; /* of the kernel thread that it runs or blocks on, or 0 */
    uint64_t record;  /* the address of its G, or 0 */
    enum thread_state state;
    const char *name;
    const char *wait; /* such as "futex", "fsync" or "running" */
    struct call call;
    struct futex_wait futex;
    struct language_thread language;  /* read with the stack */
    const struct barrow_bound *bound; /* that it counts against, or queues for */
    unsigned locks;                   /* enum barrow_lock */
    const struct stack *stack;
    const struct stack *created_by; /* NULL if unknown, as it always is without barrow */
    const struct trace *trace;      /* of its native frames; NULL if there is no stack */
    uint64_t stack_pointer;
    bool whole_stack;  /* unwinding reached its end */
    bool in_coroutine; /* it is on a ucontext coroutine's stack */
    bool is_coroutine; /* it is no thread, but a coroutine that has yielded to wait */
    int64_t waited, age, cpu_time, read_at;
    int64_t delay;   /* how long it has waited for a processor; on barrow, part of `cpu_time` */
    uint64_t sleeps; /* changes whenever it begins to wait */
};

struct snapshot {
    struct process process;
    struct barrow_summary summary; /* zeros without barrow */
    struct mounts mounts;
    struct modules modules;
    struct languages *languages;
    const struct sockets *sockets; /* NULL unless a thread waits on one */
    bool on_barrow;
    struct thread *threads;
    size_t count, coroutines; /* `count` includes the coroutines */
    struct map by_own_tid;
    int64_t taken_at, cpu_time; /* when the last thread had been read, and the process's by then */
};

/* Fails with one line. `pid` is as the user typed it. */
struct snapshot *snapshot_take(const char *pid);
/* Another look at the same process, or NULL if it has exited. */
struct snapshot *snapshot_again(const struct snapshot *earlier);
/* Another sight of one thread, as it runs. All such calls together wait a fifth of a second for
 * that, and then give NULL. */
const struct thread *snapshot_catch_running(struct snapshot *snapshot, const struct thread *thread);
const struct thread *snapshot_find(const struct snapshot *snapshot, pid_t own_tid);
/* In a core, the thread that was running when it got the fatal signal; or NULL. One that was
 * waiting had no part in it: the signal came from outside. */
const struct thread *snapshot_crashed_thread(const struct snapshot *snapshot);

bool thread_holds_kernel_thread(const struct thread *thread);
/* Whether it waits in a way that barrow can park. */
bool thread_is_idle(const struct thread *thread);
