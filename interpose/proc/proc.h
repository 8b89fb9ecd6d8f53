/* interpose/proc: what the process sees of itself in /proc. The kernel has no folder for a G, so
 * the process is shown that of an M, with the G's facts put in. Other processes see only the Ms,
 * and so does a descriptor from before barrow woke. It uses interpose/fd and below.
 *
 *   files.c  leads a path to the M that has a G's kernel state
 *   view.c   descriptors whose content barrow supplies
 *   text.c   the content of files */
#pragma once
#include "interpose/call/call.h"
#include "runtime/base/text.h"

/* The folders come first, each one level below the last. */
enum proc_view {
    VIEW_NONE,
    VIEW_ROOT,    /* /proc */
    VIEW_PROCESS, /* /proc/self */
    VIEW_TASKS,   /* /proc/self/task */
    VIEW_THREAD,  /* /proc/self/task/TID */
    VIEW_COMM,
    VIEW_STAT,
    VIEW_STATUS,
    VIEW_SCHEDSTAT,
    VIEW_CHILDREN,
};

struct proc_place {
    uint8_t view;    /* enum proc_view */
    bool of_process; /* it is in the process's own folder, and not in the first thread's */
    int tid;
};

/* Set once there is any view, or the working folder is in /proc. */
extern _Atomic bool proc_views;

/* files.c */

/* Whether a path with that beginning may be for proc_files_call. */
static inline bool proc_may_hold(const char *path) {
    return path[0] == '/' ? text_skip(&path, "/proc") : PEEK(proc_views);
}

/* True if it has made the call, and `result` is what the handler is to return. */
bool proc_files_call(struct thread *t, long *result);

/* After the G's chdir, fchdir or chroot has succeeded. */
void proc_follow_directory(struct thread *t);

/* After a call of the stat family on the folder of tasks, whose links count the threads. */
void proc_show_links(const struct thread *t);

/* view.c */

/* The new descriptor is an M's, and is to show that place. */
void proc_view_open(struct thread *t, int fd, struct proc_place place, bool writable);
struct proc_place proc_view_of(const struct thread *t, int fd);

/* Whether the G's call is on a view, and for call_proc_view. */
bool proc_view_claims(const struct thread *t);
handler call_proc_view;

/* text.c */

/* As Linux counts them: a first thread that has exited lasts as long as the process. */
static inline uint32_t proc_thread_count(void) { return gs_count() + !gs.first; }

/* Turns the M's file into the G's. False if that has exited. */
bool proc_text(struct text *text, struct proc_place place, const char *real);
