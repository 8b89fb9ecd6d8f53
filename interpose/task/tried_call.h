/* A call that a coroutine makes in BARROW_COROUTINES=yield. It goes through the same loop as a
 * thread's, but where that would park, the request returns, and this record keeps what the call has
 * done so far. The record is on the coroutine's stack. Nothing says when a coroutine is abandoned,
 * so between tries barrow has no pointer to it, and holds no file for it. */
#pragma once
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* The call is worth another try once the count is no longer `seen`. The count can be read for as
 * long as the thread and the process last. */
struct watched_count {
    const _Atomic uint32_t *count;
    uint32_t seen;
};

enum { WATCHED_COUNTS = 3 };

enum try_outcome {
    TRY_NOT_MADE, /* only the real call will do, and nothing has been done */
    TRY_ENDED,    /* the request has returned the call's result */
    TRY_WAITS,
};

/* What it waits for. */
struct awaited {
    struct watched_count watched[WATCHED_COUNTS]; /* the unused have no count */
    const _Atomic uint32_t *bell;                 /* the thread's, which moves after any of those */
    int64_t deadline;                             /* of the next try, on CLOCK_MONOTONIC */
    int fd;
    uint8_t reason; /* enum barrow_wait */
};

/* All but the call itself starts as zeros. */
struct tried_call {
    long number;
    uint64_t arguments[6];
    bool is_interrupted; /* by a handler, so this try is the last */
    bool may_restart;    /* that handler has SA_RESTART */
    uint8_t outcome;     /* enum try_outcome */
    struct awaited awaited;

    /* The scheduler's own. */
    bool has_waited;
    uint16_t generation;
    int pid;
    const void *descriptor;
    int64_t until;
    long progress, kept;
};
