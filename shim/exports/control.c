/* The library's side of barrow.h. */
#include "shim/exports/exports.h"

#include "shim/load/load.h"
#include "shim/load/request.h"

static _Atomic long asked_maxprocs, asked_max_threads;
static __thread struct {
    unsigned locks, brackets;
} held __attribute__((tls_model("initial-exec")));

static long open_one(unsigned *depth, enum barrow_request what) {
    request(what, 0, NULL);
    ++*depth;
    return 0;
}

/* One too many does nothing, so it cannot end a foreign call that it is made in. */
static long close_one(unsigned *depth, enum barrow_request what) {
    if (!*depth) return 0;
    --*depth;
    return request(what, 0, NULL);
}

static long set_limit(_Atomic long *asked, enum barrow_request what, long count) {
    if (count > 0) *asked = count;
    return request(what, count, NULL);
}

/* A fork child has lost the scheduler's state, so this asks again for the limits, locks and
 * brackets that the program has asked for. */
static void resume(void) {
    if (asked_maxprocs) request(BARROW_REQUEST_MAXPROCS, asked_maxprocs, NULL);
    if (asked_max_threads) request(BARROW_REQUEST_MAX_THREADS, asked_max_threads, NULL);
    for (unsigned i = 0; i < held.locks; i++) request(BARROW_REQUEST_LOCK, 0, NULL);
    for (unsigned i = 0; i < held.brackets; i++) request(BARROW_REQUEST_ENTER_SYSCALL, 0, NULL);
}

EXPORTED long barrow_control(int what, long number, void *pointer);
long barrow_control(int what, long number, void *pointer) {
    if (what < 0 || what > BARROW_REQUEST_STATS || !state_wake()) return 0;
    if (!wake_hooks.resume_control) wake_hooks.resume_control = resume;
    switch (what) {
    case BARROW_REQUEST_LOCK: return open_one(&held.locks, what);
    case BARROW_REQUEST_UNLOCK: return close_one(&held.locks, what);
    case BARROW_REQUEST_ENTER_SYSCALL: return open_one(&held.brackets, what);
    case BARROW_REQUEST_EXIT_SYSCALL: return close_one(&held.brackets, what);
    case BARROW_REQUEST_MAXPROCS: return set_limit(&asked_maxprocs, what, number);
    case BARROW_REQUEST_MAX_THREADS: return set_limit(&asked_max_threads, what, number);
    default: return request(what, number, pointer);
    }
}
