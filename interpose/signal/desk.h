/* How a fork child uses the id of one of its parent's threads, which the kernel does not know.
 *
 * The two share a page, the "desk". The child leaves the id there and wakes the parent's sysmon,
 * which makes that thread addressed and answers with the tid of its M. The child's side runs in
 * wrappers of glibc's functions, since barrow may be dormant there. */
#pragma once
#include "interpose/task/task.h"

enum { DESK_KNOCK = 0x6b6e6f63 }; /* the si_errno of the signal that wakes sysmon */

/* In the parent: before a fork, and in sysmon. */
void desk_open(void);
void desk_answer(void);

/* First thing in a fork child. */
void desk_inherit(void);

/* The kernel's id for that thread of the parent's. Any other id comes back unchanged. */
int desk_kernel_tid(int tid);

/* The reverse, for the ids that have been asked about. */
int desk_program_tid(int kernel_tid);

/* Corrects the registers that a tracer has read from the M of that thread, if it is in barrow. */
void desk_show_registers(int tid, void *user_registers);
