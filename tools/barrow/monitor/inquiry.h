/* Finding a process's verdict and stacks, in a child process. The caller can go on meanwhile, keeps
 * none of the memory that a look leaves behind, and outlives a failure or a hung disk. */
#pragma once
#include "base/output.h"

#include <sys/types.h>

/* Zeroed, it is not under way. */
struct inquiry {
    pid_t child;
    int answer_file, stacks_file, error_file;
    int64_t give_up_at;

    /* Once it has ended. If it got only as far as the stacks, the verdict is "unknown". */
    json_object *answer; /* the caller's to free, with the keys "why" and "dump"; or NULL */
    char error[256];     /* why there is no answer */
    int64_t cpu_time;
};

/* The child dies with the caller. */
void inquiry_start(struct inquiry *inquiry, pid_t pid);
/* Waits until then at most, and is true if it has ended. */
bool inquiry_finish(struct inquiry *inquiry, int64_t until);
void inquiry_cancel(struct inquiry *inquiry);

/* The "verdict" of an answer, or NULL. */
json_object *inquiry_verdict(json_object *answer);
