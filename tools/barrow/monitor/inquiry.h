/* Work that is done in a child process, such as finding a verdict. The caller can go on meanwhile,
 * keeps none of the memory that the work leaves behind, and outlives a failure or a hung disk. */
#pragma once
#include "base/output.h"

#include <sys/types.h>

/* Zeroed, it is not under way. */
struct inquiry {
    pid_t child;
    int answer_file, error_file;
    int64_t give_up_at;

    /* Once it has ended. */
    json_object *answer; /* the caller's to free; NULL if the work failed */
    char error[256];     /* why it did */
    int64_t cpu_time;
};

/* `work` is given the pid as text, as a user would type it. */
void inquiry_start(struct inquiry *inquiry, json_object *(*work)(const char *pid), pid_t pid);
/* Waits until then at most, and is true if it has ended. */
bool inquiry_finish(struct inquiry *inquiry, int64_t until);
void inquiry_cancel(struct inquiry *inquiry);

/* The object that `why --json` prints. */
json_object *inquire_why(const char *pid);
