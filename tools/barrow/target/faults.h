/* Which file a process's page faults are on. The kernel does not say, short of tracing them. */
#pragma once
#include "target/mounts.h"

struct faulting_file {
    const char *path; /* cleaned; NULL if no file is likely */
    const struct mount *mount;
    bool swaps;
};

/* The first call takes a fifth of a second, and later ones give the same answer. */
struct faulting_file faulting_file_of(const struct mounts *mounts);
