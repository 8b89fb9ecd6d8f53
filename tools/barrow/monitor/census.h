/* The program's threads, counted by their name and by what they are doing. */
#pragma once
#include "base/text.h"
#include "monitor/reading.h"

/* The second column says whether a long wait of that kind may be a fault. */
#define ACTIVITIES(X)                                                                              \
    X(RUNNING, "running", false)   /* a kernel thread may be waiting for a CPU */                  \
    X(RUNNABLE, "runnable", false) /* a G that waits for a P */                                    \
    X(LOCK, "lock", true)          /* a mutex */                                                   \
    X(FUTEX, "futex", true)        /* a condition, semaphore, rwlock or join */                    \
    X(SLEEP, "sleep", false)                                                                       \
    X(ACCEPT, "accept", false)                                                                     \
    X(READ, "read", true)                                                                          \
    X(WRITE, "write", true) /* connect too */                                                      \
    X(POLL, "poll", true)                                                                          \
    X(SIGNAL, "signal", false)                                                                     \
    X(QUEUE, "queue", true)     /* a G that waits for its turn at a kernel thread */               \
    X(FILE, "file", true)       /* in a call or a page fault */                                    \
    X(PROCESS, "process", true) /* a child, a file lock or a message queue */                      \
    X(OTHER, "other", true)

enum activity {
#define X(name, text, may_be_fault) ACTIVITY_##name,
    ACTIVITIES(X)
#undef X
        ACTIVITY_COUNT
};
extern const char *const activity_names[ACTIVITY_COUNT];

enum { CROWD_NAME_SIZE = CLEAN_SIZE(15) };

struct crowd {
    char name[CROWD_NAME_SIZE]; /* cleaned, with "*" for a serial number: "worker-*" */
    enum activity activity;
    unsigned count;
    unsigned old;         /* how many have waited for the census's `old_age`, perhaps by a fault */
    int64_t longest_wait; /* or UNKNOWN_TIME */
    double cpus;          /* kept busy since the last census, or else since they started */
};

/* Zeroed, it is ready for its first count. */
struct census {
    int64_t old_age;
    struct crowd *crowds; /* largest first */
    size_t count;
    int64_t taken_at;
    /* Of kernel threads only. Those that come and go between two counts are missed. */
    uint64_t switches, threads_started;

    struct member *members; /* by tid, to tell the next count what has changed */
    size_t member_count;
};

/* Without the right to attach, Gs have no names and kernel threads no kind of wait. */
void census_take(struct census *census, const struct reading *reading);
void census_clear(struct census *census);

/* The sum of the crowds that do that, without a name. */
struct crowd census_total(const struct census *census, enum activity activity);
bool crowd_is_same(const struct crowd *a, const struct crowd *b);
