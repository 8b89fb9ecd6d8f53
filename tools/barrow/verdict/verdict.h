/* What is wrong with a process, as a chain from the threads that wait to the thing that they wait
 * for. This folder draws conclusions from the wait graph, and prints nothing.
 *
 * A wrong diagnosis is worse than none. Whatever is inferred says so, and trouble that cannot be
 * traced has the kind "unknown". */
#pragma once
#include "report/groups.h"

/* One step of a chain: threads that do the same thing, and what they wait for. */
struct link {
    struct group threads; /* empty where the step is another process, or a limit */
    const char *text;     /* "200 threads wait in borrow_connection, for up to 41 s" */
    const char *target;   /* the lock, peer, file or limit; NULL if there is none */
    pid_t pid;            /* of the other process, or 0 */
    bool is_lock;         /* the target is a lock */
    bool inferred;        /* nothing records that the step before waits for this one */
};

struct diagnosis {
    const char *kind; /* for programs: "healthy", "leak", "deadlock"; barrow(1) lists them all */
    const char *text, *advice;
    size_t count;       /* of the threads that it explains */
    struct link *chain; /* the crowd first, and the root last */
    size_t link_count;
};

struct verdict {
    struct diagnosis *all; /* the first is the verdict itself; the rest are lesser troubles */
    size_t count;          /* at least 1 */
};

/* Looks at the process again, for up to about two seconds. */
struct verdict verdict_of(struct snapshot *snapshot);
bool diagnosis_involves(const struct diagnosis *diagnosis, const struct thread *thread);
