/* All that barrow assumes of glibc beyond its interface. Offsets are found at run time, and each
 * assumption is checked when barrow first wakes, or where it is used.
 *
 *   Assumption                                            Checked by           If it is false
 *   It is glibc, 2.28 or later                            its version          native
 *   A thread's descriptor holds its tid, and a mutex      changing the tid,    native
 *     takes its owner from there                            and locking one
 *   A mutex's kind has the bits below                     making one           native
 *   It keeps signals 32 and 33 for itself                 SIGRTMIN             native
 *   Its restartable sequence can be unregistered          doing so             native
 *   The descriptor holds the stack's address and size     each clone           slower exits
 *   pthread_join waits on the word that exit clears       each wait            slower joins
 *   A stack is mapped inaccessible, then opened           each mmap            slower starts
 *   No vector register is live in its timed futex wait    its version          slower switches
 *   A jmp_buf hides its stack pointer in a known way      making one           no yield mode
 *
 * interpose/task/tcb.h and interpose/memory/stacks.h use the results behind the gate. */
#pragma once
#include "interpose/task/options.h"

#include <pthread.h>

/* Bits of a mutex's `__kind`. glibc marks every robust mutex as shared, wherever that is. */
enum { MUTEX_ROBUST = 16, MUTEX_INHERITS_PRIORITY = 32, MUTEX_SHARED = 128 };

/* glibc has these from 2.30. Only a program that has them calls barrow's stand-ins. */
#if !__GLIBC_PREREQ(2, 30)
int pthread_mutex_clocklock(pthread_mutex_t *, clockid_t, const struct timespec *);
int pthread_cond_clockwait(pthread_cond_t *, pthread_mutex_t *, clockid_t, const struct timespec *);
int pthread_rwlock_clockrdlock(pthread_rwlock_t *, clockid_t, const struct timespec *);
int pthread_rwlock_clockwrlock(pthread_rwlock_t *, clockid_t, const struct timespec *);
#endif

/* The 36 of glibc 2.36; 0 for another C library. It is safe at any time. */
unsigned glibc_minor_version(void);

/* Why this C library cannot be used at all, or NULL. It is safe at any time. */
const char *glibc_find_obstacle(void);

/* Fills in `facts`, or returns which assumption is false. The process has one thread, which blocks
 * every signal. Only the first call asks the loader, so a fork child does not. */
const char *glibc_learn(struct glibc_facts *facts);

/* Unregisters glibc's restartable sequence; false if the thread still has it. Following a G costs
 * two calls a switch, so it is handed on in `options` only if some module other than glibc uses it.
 * Once the first thread is without, glibc registers no other. */
bool glibc_rseq_stop(struct interpose_options *options);
void glibc_rseq_restore(void);

bool glibc_jumps_are_readable(void);
