/* The folders of /proc that belong to a thread. The kernel has none for a G, so they lead to the M
 * that has the G's kernel state. */
#pragma once
#include "interpose/call.h"

/* For a call whose path, copied in, starts with "/proc/". True if it has made the call, and
 * `result` is what the handler is to return; a new descriptor has been through descriptor_created.
 */
bool proc_files_call(struct thread *t, const char *path, long *result);
