/* Whether this machine can run barrow. A probe that could harm its caller runs in a child. */
#pragma once
#include <stddef.h>

enum outcome {
    OUTCOME_OK,
    OUTCOME_LIMITED, /* barrow runs, but some part of it does not */
    OUTCOME_FAILED,
};

struct result {
    enum outcome outcome;
    const char *detail;
};

struct probe {
    const char *name;
    struct result (*run)(void);
    const char *remedy;
};

extern const struct probe probes[];
extern const size_t probe_count;
