#include "shim/coroutine/wait.h"
#include "shim/arch/switch_entries.h"
#include "shim/coroutine/coroutine.h"
#include "shim/foreign/bracket.h"
#include "shim/load/load.h"
#include <errno.h>

#define MASK_CHECK_PERIOD (10 * MILLISECOND)

static struct level *level_that_may_yield(struct host *host) {
    struct level *level = host ? chain_running(&host->chain) : NULL;
    if (!level || !level->resumer || !state_is_active()) return NULL;

    /* A scheduler that is itself a coroutine was resumed once, to run until the program ends. */
    if (level->traits.schedules && !level->traits.has_yielded) return NULL;

    /* The program may have saved something else in the resumer's context since. */
    if (context_stack_pointer(level->resumer) != level->resumer_stack_pointer) return NULL;
    if (bracket_is_open_on(level->traits.stack_low, level->traits.stack_size)) return NULL;
    return held_locks_include(&host->locks, &level->traits) ? NULL : level;
}

bool wait_may_yield(void) { return level_that_may_yield(host_here()); }

/* For a call that began by yielding and no longer can. A pending signal that only its own mask lets
 * in is found by the next try. */
static enum waking block(const struct wait *wait) {
    const struct awaited *awaited = wait->awaited;
    uint32_t heard = awaited->bell ? *awaited->bell : 0;
    if (counts_have_moved(awaited->watched)) return WAKING_TO_RETRY;
    int64_t length = MIN(length_until(awaited->deadline), wait->mask ? MASK_CHECK_PERIOD : SECOND);
    bool is_interrupted = rounds_nap(length, heard) == -EINTR;
    return is_interrupted ? WAKING_BY_RESTARTING_SIGNAL : WAKING_TO_RETRY;
}

/* The thread naps with the resumer's mask, so these signals have to be looked for. */
__attribute__((noinline)) static uint64_t signals_unblocked(const struct wait *wait,
                                                            const struct level *level) {
    uint64_t blocked = level->resumer->uc_sigmask.__val[0];
    if (!blocked) return 0;
    if (wait->mask) return blocked & ~wait->mask->__val[0];

    sigset_t own;
    pthread_sigmask(SIG_BLOCK, NULL, &own);
    return blocked & ~own.__val[0];
}

static struct waiter *enrol(struct host *host, const struct level *level, const struct wait *wait) {
    struct waiter *waiter =
        waiters_add(&host->waiters, wait->awaited, signals_unblocked(wait, level));
    if (!waiter) return NULL;

    waiter->shown.context = (uintptr_t)level->home;
    waiter->shown.wait_since = wait->since;
    waiter->round = host->rounds.number;
    return waiter;
}

static enum waking yield(const struct wait *wait) {
    struct host *host = host_here();
    const struct level *level = level_that_may_yield(host);
    struct waiter *waiter = level ? enrol(host, level, wait) : NULL;
    if (!waiter) return block(wait);

    struct ticket ticket = host->departing = waiters_ticket(&host->waiters, waiter);
    struct cxx_exceptions own = *host->exceptions;
    *host->exceptions = level->resumer_exceptions;
    yield_swap_entry(level->home, level->resumer);

    host = host_here();
    if (!host) return WAKING_TO_RETRY;
    *host->exceptions = own;
    return waiters_collect(&host->waiters, &ticket);
}

int wait_again(struct wait *wait) {
    if (!wait->since) {
        wait->since = moment_now();
        struct host *host = host_here();
        if (host) rounds_note_progress(&host->rounds);
    }
    enum waking why = yield(wait);
    return why == WAKING_BY_SIGNAL ? -EINTR : why == WAKING_BY_RESTARTING_SIGNAL ? -ERESTART : 0;
}

__attribute__((noinline)) int wait_errno(void) { return *(volatile int *)&errno; }

__attribute__((noinline)) long wait_finish(long result, int error) {
    errno = result < 0 ? (int)-result : error;
    return result < 0 ? -1 : result;
}
