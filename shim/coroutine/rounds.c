#include "shim/coroutine/rounds.h"
#include "shim/coroutine/coroutine.h"
#include "shim/coroutine/moments.h"
#include "shim/load/request.h"
#include <errno.h>
#include <pthread.h>

/* Naps grow with the time spent idle, up to this. */
#define USUAL_NAP (50 * MILLISECOND)

/* They also last some hundred times as long as the round between them. */
#define NAP_PER_RESUME (10 * MICROSECOND)
#define NAP_PER_RETRY (200 * MICROSECOND)

/* Short rounds of busy coroutines should not each pay for a system call. */
#define LEAST_BETWEEN_LOOKS (50 * MICROSECOND)

static int64_t nap_length(struct host *host, int64_t now) {
    struct rounds *rounds = &host->rounds;
    if (!rounds->idle_since) rounds->idle_since = now;

    int64_t for_idleness = MIN((now - rounds->idle_since) / 2, USUAL_NAP);
    int64_t for_round =
        rounds->idle_resumes * NAP_PER_RESUME + rounds->idle_retries * NAP_PER_RETRY;
    return MIN(MAX(for_idleness, for_round), host->waiters.first_deadline - now);
}

long rounds_nap(int64_t length, uint32_t heard) {
    int type;
    /* NOLINTNEXTLINE(*-asynchronous,cert-pos47-c): the request is a cancellation point */
    pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, &type);
    long result = request(REQUEST_AWAIT_BELL, length, (void *)(uintptr_t)heard);
    pthread_setcanceltype(type, NULL);
    return result;
}

/* Returns whether it has slept, and so left the netpoller to others. */
static bool nap(struct host *host, int64_t now) {
    int64_t length = nap_length(host, now);
    host->rounds.idle_resumes = host->rounds.idle_retries = 0;
    if (length <= 0 || host->handling.interruption) return false;

    host->rounds.napping = true;
    rounds_nap(length, host->rounds.heard);
    host->rounds.napping = false;
    return true;
}

static void pass_on_interruption(struct host *host) {
    enum interruption kind = host->handling.interruption;
    if (!kind) return;
    host->handling.interruption = INTERRUPTION_NONE;
    waiters_interrupt(&host->waiters, kind, host->rounds.number);
}

static void note_wakings(struct host *host) {
    if (host->waiters.woke) rounds_note_progress(&host->rounds);
    host->waiters.woke = false;
}

static bool all_are_waiting(const struct host *host) {
    return host->rounds.idle_resumes > host->waiters.count;
}

static void end_round(struct host *host) {
    struct rounds *rounds = &host->rounds;
    struct waiters *waiters = &host->waiters;
    note_wakings(host);

    int64_t now = moment_now();
    if (all_are_waiting(host) && nap(host, now)) rounds->looked_at = now = moment_now();
    if (waiters->bell && now - rounds->looked_at >= LEAST_BETWEEN_LOOKS) {
        rounds->looked_at = now;
        request(REQUEST_AWAIT_BELL, 0, NULL);
    }
    pass_on_interruption(host);
    waiters_review(waiters, now);
    note_wakings(host);
    rounds->number++;
}

bool rounds_visit(struct host *host, const struct ticket *ticket) {
    struct rounds *rounds = &host->rounds;
    struct waiter *waiter = waiters_find(&host->waiters, ticket);
    /* A scheduler that resumes each in turn finds any event from before this. */
    if (!rounds->idle_resumes) rounds->heard = host->waiters.bell ? *host->waiters.bell : 0;
    if (waiter && !waiters_check(&host->waiters, waiter)) return false;

    rounds->idle_resumes++;
    if (waiter)
        waiter->resumed_lately = true;
    else
        rounds->idle_retries++;

    if ((waiter && waiter->round == rounds->number) || all_are_waiting(host)) {
        int error = errno;
        end_round(host);
        errno = error;
        waiter = waiters_find(&host->waiters, ticket);
    }
    if (!waiter) return false;
    waiter->round = rounds->number;
    waiter->resumed_lately = true;
    return waiters_check(&host->waiters, waiter);
}
