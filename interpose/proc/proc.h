/* interpose/proc: the folders of /proc that belong to a thread. The kernel has none for a G, so the
 * process is shown those of an M, with the G's facts put in. Other processes see only the Ms. It
 * uses interpose/fd and below.
 *
 *   files.c  leads a G's folder to the M that has its kernel state
 *   view.c   puts the G's own name, tid and CPU time into three of that M's files */
#pragma once
#include "interpose/call/call.h"

/* For a call whose path starts with "/proc/", given at least its first 64 bytes. True if it has
 * made the call, and `result` is what the handler is to return. */
bool proc_files_call(struct thread *t, const char *path, long *result);

enum proc_view { VIEW_NONE, VIEW_COMM, VIEW_STAT, VIEW_STATUS };

/* The new descriptor is that file of an M, and is to show that G. */
void proc_view_open(struct thread *t, int fd, enum proc_view file, int tid, bool writable);

/* NULL until the first is opened. */
extern struct view *_Atomic proc_views;

/* Whether the G's call reads, writes or seeks in one. */
bool proc_view_claims(const struct thread *t);

/* The handlers that calls.def names. */
handler call_proc_view;
