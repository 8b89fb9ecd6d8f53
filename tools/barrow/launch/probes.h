/* Whether this machine can run barrow. A probe that could harm its caller runs in a child. */
#pragma once
#include <stddef.h>

enum outcome {
    OUTCOME_OK,
    OUTCOME_LIMITED, /* barrow runs, but some part of it does not */
    OUTCOME_UNKNOWN,
    OUTCOME_FAILED,
};

struct result {
    enum outcome outcome;
    const char *detail, *remedy;
};

struct probe {
    const char *name;
    enum { OF_MACHINE, OF_SANDBOX, OF_COMMAND } subject; /* the last says nothing of a service */
    struct result (*run)(void);
    const char *remedy;
};

extern const struct probe probes[];
extern const size_t probe_count;

/* Unless NULL, each trial runs under what this sets up. It gives 0 or the errno. */
extern int (*probe_confinement)(void);

/* Runs `trial` in a child, since a sandbox may kill rather than refuse. Gives NULL if it returns 0;
 * or else the first line that it wrote to stderr, or its errno. */
const char *probe_failure_of(int (*trial)(void));
