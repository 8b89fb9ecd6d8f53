/* Threads that have exited without being joined or detached. The kernel has forgotten them, but
 * glibc keeps their stacks in its list of those in use. */
#pragma once
#include "target/process.h"

struct unjoined {
    size_t count;
    uint64_t bytes;
    uint64_t start; /* the function that most of them began in */
};

/* `find` gives the address of one of glibc's symbols, or 0. */
struct unjoined unjoined_threads_of(const struct process *process,
                                    uint64_t (*find)(const void *context, const char *name),
                                    const void *context);
