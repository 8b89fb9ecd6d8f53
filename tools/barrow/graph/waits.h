/* What one thread waits for, in the same terms for C, Java and Python, on barrow and off it. */
#pragma once
#include "report/snapshot.h"

enum wait_type {
    WAIT_RUNNING, /* or ready to */
    /* For another thread. */
    WAIT_LOCK,
    WAIT_JOIN,
    WAIT_NOTICE, /* a condition, semaphore, future or bare futex, which has no holder */
    /* For something outside the process. */
    WAIT_SERVICE, /* a peer that we called */
    WAIT_DNS,
    WAIT_CLIENT, /* a peer that called us */
    WAIT_PIPE,   /* or FIFO, terminal or pair of sockets */
    WAIT_CHILD,
    WAIT_FILE_LOCK,
    WAIT_FILE,
    WAIT_FAULT,
    WAIT_OTHER, /* in the kernel, for something that we cannot name */
    /* For nobody. */
    WAIT_EVENTS, /* new connections, an event loop's events, signals; or it is a housekeeper */
    WAIT_SLEEP,
    WAIT_FOR_EVER, /* pause */
};

/* Why a thread waits for a notice. An idle worker and a starved one make the same call. */
enum purpose {
    PURPOSE_UNKNOWN,
    PURPOSE_WORK,   /* for something to do, which is no trouble */
    PURPOSE_LOCK,   /* for a lock of the program's own making */
    PURPOSE_POOL,   /* for one of several things that others have taken */
    PURPOSE_ROOM,   /* in a full queue */
    PURPOSE_RESULT, /* for other threads to finish something */
};

struct wait {
    enum wait_type type;
    enum purpose purpose;
    uintptr_t object; /* the same for all who wait for one lock, peer, pipe or mount; or 0 */
    uint64_t address; /* of a lock or notice */
    pid_t owner;      /* own_tid of the thread that is on record as the cause, or 0 */
    bool for_writing;
    uint64_t
        progress; /* changes when the thread gets anywhere, even if it then waits there again */
};

static inline bool wait_is_external(const struct wait *wait) {
    return wait->type >= WAIT_SERVICE && wait->type <= WAIT_OTHER;
}

struct wait wait_of(const struct snapshot *snapshot, const struct thread *thread);
/* The name of the variable that a lock or notice is in, or NULL. */
const char *wait_variable(const struct snapshot *snapshot, const struct thread *thread);
/* How long it has waited, through any timeouts that it has retried; or UNKNOWN_TIME. */
int64_t wait_length(const struct thread *thread);
/* Its stack without the libraries' frames, in which threads that wait alike may differ. */
const struct stack *wait_place(const struct thread *thread);
