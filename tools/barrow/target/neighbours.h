/* The other processes that a process may wait for: who shares its pipes, sockets and file locks,
 * and who its children are. Only those that we may look at are found. */
#pragma once
#include "target/process.h"

struct pids {
    pid_t *all;
    size_t count;
};

/* What a descriptor's link in /proc says, cleaned: "pipe:[4026]", "socket:[4027]" or a path. The
 * first call reads every process's descriptors, for a second of CPU time at most. */
struct pids neighbours_holding(const char *link, bool for_writing);
struct pids neighbours_children_of(pid_t parent);
/* Who holds a lock on the file, or 0. */
pid_t neighbours_locker_of(const struct process *process, int descriptor);
/* The pid, as we know it, of a thread or child that the process knows as `inner`; or 0. */
pid_t neighbours_known_as(const struct process *process, pid_t inner);

struct neighbour {
    const char *name, *command;
    pid_t parent;
    char state;     /* as in ps */
    bool is_a_fork; /* it has executed no program since it was forked */
};

/* False if there is no such process. */
bool neighbour_read(pid_t pid, struct neighbour *neighbour);
