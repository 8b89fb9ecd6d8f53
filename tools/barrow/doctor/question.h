/* Having a process make one prctl for us. /proc does not show whether PR_SET_MDWE forbids it to
 * patch code, and only the process itself can ask the kernel. */
#pragma once
#include "target/process.h"

/* A thread that sleeps in a call which a stop does not disturb, or 0. */
pid_t question_find_sleeper(const struct process *process);

/* The result of prctl(option, 0, 0, 0, 0), which must change nothing. It is negative if that fails,
 * or if the thread has woken, or has more seccomp filters than the caller has tried out. */
long question_ask_prctl(const struct process *process, pid_t tid, int option, size_t filters_tried);
