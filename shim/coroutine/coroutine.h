/* shim/coroutine: follows a thread's ucontext coroutines, so that one which must wait can return to
 * the context that resumed it. shim/yield decides when. This is ordinary code. It uses shim/foreign
 * and below.
 *
 * It runs on the program's stacks, which may be tiny, and allocates only with mmap. A thread that
 * has resumed a coroutine has a "host", declared here, which only that thread touches.
 *
 *   switches.c    follows swapcontext and its kin: who runs, and who resumed it
 *   wait.c        one wait, as the coroutine sees it
 *   waiters.c     the same wait, as its thread sees it
 *   rounds.c      looks for ready waiters once a round, and sleeps when there are none */
#pragma once
#include "shim/coroutine/chain.h"
#include "shim/coroutine/handlers.h"
#include "shim/coroutine/held_locks.h"
#include "shim/coroutine/rounds.h"
#include "shim/coroutine/waiters.h"

struct host {
    struct handling handling;
    struct rounds rounds;
    struct waiters waiters;
    struct chain chain;
    struct held_locks locks;
    struct cxx_exceptions *exceptions, no_exceptions; /* the second stands in without C++ */

    struct ticket departing; /* set by a wait for the switch that it makes */

    /* The last getcontext, unless a switch has followed it. */
    ucontext_t *saved;
    uintptr_t saved_stack_pointer;
};

bool hosts_start(void);

/* This thread's host. NULL if it has none, and while a signal handler runs: that may have
 * interrupted a change to the host. A coroutine may be on another thread after any switch. */
struct host *host_here(void);
struct host *host_here_even_in_handler(void);

/* Like host_here, but makes one if it can. */
struct host *host_ensure(void);

/* Forgets every waiter, whatever state the records are in. Each waits anew when it is resumed. */
void host_forget_waiters(struct host *host);
