/* A few snapshots of one process, a moment apart, and how each thread behaved through them. One
 * snapshot cannot tell a thread that is stuck from one that was passing by. */
#pragma once
#include "graph/waits.h"
#include "target/cgroup.h"
#include "target/descriptors.h"

enum { MOST_LOOKS = 5 };

struct conduct {
    const struct thread *first, *last;
    const struct thread *waiting, *running; /* its latest sight in each state, or NULL */
    struct wait wait;                       /* of `waiting` */
    size_t looks, running_looks;
    int64_t first_seen_at, last_seen_at, longest_wait;
    bool is_new, is_gone;
    bool woke;       /* if only for a timeout */
    bool moved;      /* to another wait */
    bool advanced;   /* it moved, or got something done and waits in the same way again */
    bool has_served; /* it was seen waiting for work, or dealing with something outside */
    bool is_hot;
    double cpus;   /* that it used */
    double demand; /* the part of the time that it ran or was ready to */
};

struct looks {
    struct snapshot *all[MOST_LOOKS];
    size_t count; /* 1 for a core file, or if the process exited */
    int64_t span;
    double cpus; /* that the process used */
    struct cgroup_limits limits_before, limits_after;
    struct descriptors descriptors; /* after the last look */
    struct map conduct_by_tid;
};

/* Takes about 1.2 s. A process with very many threads gets fewer looks. */
struct looks *looks_take(struct snapshot *first);
const struct conduct *conduct_of(const struct looks *looks, const struct thread *thread);

/* Whether it was in one wait, getting nowhere, from when it was first seen until the last look.
 * With a single look, any wait that is not known to be new counts. */
bool looks_show_stuck(const struct looks *looks, const struct thread *thread);
/* Whether it takes a CPU for itself, unlike the threads of a server that is merely busy. */
bool looks_show_hot(const struct looks *looks, const struct thread *thread);
