/* A process to look at: who it is, whether barrow runs it, and the ways to read it. */
#pragma once
#include "base/base.h"
#include "target/layout.h"

#include <sys/types.h>

enum process_state {
    PROCESS_UNLOADED, /* it has no libbarrow.so */
    PROCESS_DORMANT,
    PROCESS_NATIVE,
    PROCESS_ACTIVE,
};

struct process {
    struct memory memory; /* needs the right to attach */
    struct memory status; /* the status file of an active process */
    pid_t pid;
    pid_t inner_pid; /* in its own namespace */
    pid_t live_tid;  /* once the first thread has exited, /proc/PID shows little */
    const char *name;
    unsigned threads;
    bool stopped; /* by a signal or a debugger */
    enum process_state state;
    int status_file;   /* our descriptor, or -1 */
    int status_number; /* the process's own descriptor */
    struct layout_header header;
    int64_t clock_offset; /* of its time namespace */

    /* NULL for a live process. With a core nothing changes, and /proc shows nothing. */
    const struct core *core;
    uint64_t core_status; /* the address of the status file */
    int64_t core_time;    /* the latest that the process is known to have seen */
};

const char *process_state_name(enum process_state state);

/* Gives NULL, or the cause and the remedy. */
const char *process_try_open(struct process *process, pid_t pid);
void process_close(struct process *process);

/* Visits each other process that has loaded barrow and that we may look at. `problem` is NULL
 * unless its status file cannot be understood. */
void processes_visit(void (*visit)(void *context, struct process *process, const char *problem),
                     void *context);

/* Of a process or a core: as proc_list does for its tasks, and as proc_visit_maps does. */
void process_list_threads(const struct process *process, int **tids, size_t *count);
struct mapping;
void process_visit_maps(const struct process *process,
                        bool (*visit)(void *context, const struct mapping *mapping), void *context);

/* These fail with one line. `pid` is as the user typed it. */
void process_open(struct process *process, const char *pid);
/* Takes the path of a core file too. */
void process_open_any(struct process *process, const char *pid);
void process_open_active(struct process *process, const char *pid);
void process_require_memory(const struct process *process);

/* Updates `threads` and `stopped` too. False once the process has exited, or has executed another
 * program. */
bool process_read_summary(struct process *process, struct barrow_summary *summary);
/* Fails with one line if the process has gone. */
void process_require_summary(struct process *process, struct barrow_summary *summary);

/* For commands that would show only that nothing changes. */
void process_warn_if_stopped(const struct process *process);

/* The time by the process's clock, and how long ago a time of that clock was. */
int64_t process_now(const struct process *process);
int64_t process_time_since(const struct process *process, uint64_t time);

/* Asks an active process to record events until then, by its clock. Fails with one line. */
void process_request_trace(const struct process *process, int64_t until);

/* Reads as much as is mapped, and gives the length. */
size_t process_read_some(const struct process *process, uint64_t address, void *buffer,
                         size_t size);
/* Of all its threads, those that have exited too; or UNKNOWN_TIME. */
int64_t process_cpu_time(pid_t pid);
