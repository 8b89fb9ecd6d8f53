/* A poke is the signal with which one M interrupts another, wherever that is in the program. The
 * poked M then preempts its G, lets that G take a signal, or makes a call for the sender. */
#pragma once
#include "runtime/core/m.h"

/* The bits of an M's `door`; poke.c explains them. */
enum door { SHUT = 1, POKED = 2, PREEMPT = 4, MAY_RESTART = 8, EVICTED = 16 };

#define POKE_LOST_AFTER (100 * MILLISECOND)

/* Asks the M to make its G yield. False if no signal was sent: it is in a call, and will
 * yield after that, or has yet to answer the last poke. */
bool poke_preempt(struct m *m);

/* Makes a G look at its `attention` soon, wherever it is. The pointer may be stale. */
void poke_g(struct g *g);

/* Asks the M to break off its call and queue again. False unless it is in one that can restart. */
bool poke_evict(struct m *m);

static inline bool poke_was_evicted(struct m *m) { return PEEK(m->door) & EVICTED; }

/* In the handler of POKE_SIGNAL. */
void poke_received(struct m *m);

/* Repeats a poke that is still unanswered. */
void poke_again(struct m *m);

/* Bracket a real call that a stray poke could cut short. */
void poke_shut_door(struct m *m, bool may_restart);
void poke_open_door(struct m *m);

/* A remote call has another M make a system call, in the handler of a poke, for its effect on that
 * kernel thread. That M may be stalled in the kernel, so nobody waits for it under a lock. */

/* Returns the result, or minus ESRCH if the M has exited. */
long remote_call(struct m *m, long number, const uint64_t arguments[6]);

/* The caller makes the call. If it succeeds, so does every other M before it next runs a G or
 * starts an M. What the arguments point at must last until remote_call_await_all has returned. */
long remote_call_all(long number, const uint64_t arguments[6]);
void remote_call_await_all(void);

/* Makes the calls that the calling M owes. */
void remote_call_serve(struct m *m);
