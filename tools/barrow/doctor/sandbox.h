/* What confines a running process, copied so that a child of ours can try barrow under it. */
#pragma once
#include "target/process.h"

#include <linux/filter.h>

struct sandbox {
    size_t filter_count;        /* seccomp filters that the process has */
    struct sock_fprog *filters; /* the oldest first; NULL if they cannot be read */
    /* How many of those let a program start. The rest cannot have been inherited, so the process
     * installed them itself, which barrow can see and prepare for. */
    size_t inherited;
    bool is_ours; /* they cannot be read, but we seem to be under the same ones */
    enum { CODE_UNKNOWN, CODE_WRITABLE, CODE_SEALED } code; /* by PR_SET_MDWE */
};

/* Stops one sleeping thread for an instant. */
struct sandbox sandbox_of(const struct process *process);

/* Confines the calling process as the other was when it started. Gives 0 or the errno. */
int sandbox_enter(const struct sandbox *sandbox);
