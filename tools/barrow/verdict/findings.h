/* The list that `why --json` calls "findings": the verdict's troubles with locks, CPUs and leaks,
 * and what is worth knowing though it may be no trouble, such as coroutines and locked Gs. */
#pragma once
#include "verdict/verdict.h"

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
    bool in_verdict; /* which says the same at more length */
};

struct findings {
    struct finding *all; /* the gravest kind first */
    size_t count;
};

struct findings findings_of(const struct snapshot *snapshot, const struct verdict *verdict);
