/* interpose/state: what the kernel keeps for each thread, such as priority, credentials and
 * namespaces. A G that changes some is locked to its M, so that no other G gains or escapes it. A
 * lock costs a kernel thread, so a call that fails or changes nothing leaves the G free. It uses
 * interpose/call and below.
 *
 *   attributes.c   locking; namespaces, Landlock, keyrings; calls that name a thread
 *   scheduling.c   affinity, priority and policy
 *   credentials.c  ids and capabilities
 *   ptrace.c       tracing other processes
 *   owner.c        descriptors that signal one thread
 *   first_thread.c what the first thread had before barrow woke */
#pragma once
#include "interpose/call/call.h"

/* Locks the G until its call ends. Returns 0 once it runs on its own M, or else what to return. It
 * uses the call's `cleanup`. */
long thread_borrow_m(struct thread *t);

/* The G stays on the M that it has borrowed. */
void thread_keep_m(struct thread *t, enum barrow_lock reason);

/* Makes the G's call on its own M, with those arguments, and keeps the M if it succeeds. */
long thread_change_state(struct thread *t, enum barrow_lock reason, const uint64_t arguments[6]);

/* The same for a call that ties something to the kernel thread, which new threads do not inherit.
 */
long thread_tie_resource(struct thread *t, const uint64_t arguments[6]);

/* For something that the kernel must undo when the G exits: unless its M could exit with it, locks
 * it to one that can, for BARROW_LOCK_RESOURCE. Returns 0, or else what to return. */
long thread_move_to_disposable_m(struct thread *t);

/* Ties a thread of this process, or the caller for 0, to an M for good. Returns that M's tid, or
 * what to return, which is negative. */
long thread_reserve_m(struct thread *t, int tid);

/* Replaces a tid with that of the kernel thread which has its state. False if it has exited. */
bool thread_translate(const struct thread *t, uint64_t *argument);

static inline bool thread_has_state(const struct thread *t) {
    return t->g.record.locks & BARROW_LOCK_STATE;
}

/* Returns 0 once the G has a descriptor table of its own, or else what to return. */
long thread_unshare_files(struct thread *t);

/* The G is starting a process from its current M. */
void thread_note_fork(const struct thread *t);

/* Gives a new G what it inherits that no M keeps: filters, `verbatim` and the timer slack. */
void thread_inherit_attributes(struct thread *child, const struct thread *parent);

/* Locks the first G, if it must stay where it is. */
void first_thread_adopt(struct thread *t);

/* fcntl's F_SETOWN, F_SETOWN_EX and F_GETOWN_EX; and a socket's FIOSETOWN and SIOCSPGRP. */
handler call_signal_owner, call_socket_owner;

/* The handlers that calls.def names. */
handler call_change_state, call_unshare, call_setns, call_personality, call_set_mempolicy;
handler call_keys, call_about_thread, call_about_process, call_ptrace;
handler call_set_scheduling, call_get_scheduling;
handler call_set_id, call_set_file_id, call_capabilities;
