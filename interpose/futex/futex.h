/* interpose/futex: futexes, on which all of glibc's locks and joins wait. A word in private memory
 * is waited for in barrow, and holds no M. One in shared memory is waited for in the kernel, since
 * another process may wake it. It uses interpose/memory and below.
 *
 * No wake-up is lost, and waiters are woken in the kernel's order. A word's page is brought in
 * before any lock is taken, so a slow page stops only those who touch it.
 *
 *   table.c       who waits for which word
 *   futex.c       the calls
 *   pi.c          priority-inheritance locks
 *   robust.c      what a thread leaves locked when it exits
 *   kernel_tid.c  mutexes whose owner the kernel must know */
#pragma once
#include "interpose/call/call.h"

#include <linux/futex.h>

bool futex_start(void);
void futex_stop(void);

/* Its real-time priority, or 0. */
uint8_t futex_priority_of(const struct thread *t);

void futex_fault_in(uintptr_t word, bool to_write);

/* Returns 0, minus EAGAIN if the word is not `expected`, or minus EFAULT. */
long futex_enqueue(struct futex_waiter *waiter, uint32_t expected);

/* False if it has been woken. */
bool futex_cancel(struct futex_waiter *waiter);

long futex_wake(uintptr_t word, int count, uint32_t bitset);

/* `expected` may be NULL. */
long futex_requeue(uintptr_t from, uintptr_t to, int wakes, int moves, const uint32_t *expected);
long futex_wake_op(uintptr_t first, uintptr_t second, const int counts[2], uint32_t operation);

/* Wakes one waiter, wherever it waits. */
void futex_wake_one(uintptr_t word);

/* A child that lasts now shares the memory, and may mean to wake Gs that wait already. */
void futex_note_sharer(void);

long futex_pi_call(struct thread *t, int operation);

/* The word has been marked as having a dead owner, and goes to a waiter if there is one. */
void futex_pi_pass_on_orphan(uintptr_t word);

/* What the kernel does for an exiting thread: before it can no longer be found, and after. */
void futex_release_robust(struct thread *t);
void futex_release_pi(struct thread *t);

/* The handlers that calls.def names. */
handler call_futex, call_futex_waitv, call_futex_wake, call_futex_wait, call_futex_requeue;
