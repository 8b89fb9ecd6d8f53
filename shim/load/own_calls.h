/* Finds out which of barrow's own calls are refused by the seccomp filters from before it wakes.
 *
 * A filter that the program installs through libc is seen, and barrow runs it on each call. One
 * from before exec cannot be read, and may kill, so a child tries the calls. */
#pragma once
#include <linux/filter.h>
#include <stdbool.h>

/* Tries the calls if the process has a filter that barrow does not know, and if those that it knows
 * allow that. */
void own_calls_survey(void);

/* Whether libc may open and read a file. */
bool own_calls_may_open_files(void);

/* The kernel has accepted this filter. */
void own_calls_judge(const struct sock_fprog *program, bool on_only_thread);

/* Tells runtime/base/sandbox.h what is known so far, and returns why barrow cannot run, or NULL. It
 * makes no system call. */
const char *own_calls_find_obstacle(bool patches);
