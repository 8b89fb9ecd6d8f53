/* Troubles that show in a snapshot, whether or not they hold kernel threads. */
#pragma once
#include "report/snapshot.h"

struct witness {
    const char *role; /* introduces its stack */
    const struct thread *thread;
};

struct finding {
    const char *kind; /* for programs: "deadlock", "convoy" and so on */
    size_t count;     /* of the threads involved */
    const char *text, *advice;
    struct witness *witnesses;
    size_t witness_count;
};

struct findings {
    struct finding *all; /* the gravest kind first */
    size_t count;
};

/* Takes a quarter of a second if some thread needs a second look. */
struct findings findings_of(struct snapshot *snapshot);

/* For the diagnoses. */
struct finding *finding_add(struct findings *findings, const char *kind, size_t count,
                            const char *text, const char *advice);
void finding_add_witness(struct finding *finding, const char *role, const struct thread *thread);
void find_deadlocks(struct snapshot *snapshot, struct findings *findings);
void find_convoys(struct snapshot *snapshot, struct findings *findings);
void find_hogs(struct snapshot *snapshot, struct findings *findings);
