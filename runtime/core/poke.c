/* A signal shortens a write and fails a sleep, so a poke must never reach a call that the program
 * would not have had interrupted. Each M has a door. A sender marks it POKED before it signals, and
 * the handler clears that; the M marks it SHUT before a call, but only once it is not POKED. A
 * signal for the G goes through a shut door too. A preemption waits at it, for the M to find.
 *
 * A tracer may drop a signal, as strace can when it detaches, so nobody waits for one for ever. */
#include "runtime/core/poke.h"

#include "runtime/core/park.h"

#include <linux/futex.h>

enum { OF_THE_CALL = SHUT | MAY_RESTART | EVICTED };

struct remote_call {
    long number;
    const uint64_t *arguments;
    _Atomic long result;
    _Atomic uint32_t outstanding;
};

static void send(struct m *m) {
    /* Through a stale pointer it may be an M that has no thread yet. Nobody would clear the marks.
     */
    if (sys(SYS_tgkill, runtime.pid, m->tid, POKE_SIGNAL) < 0)
        atomic_fetch_and(&m->door, OF_THE_CALL);
}

bool poke_preempt(struct m *m) {
    uint32_t door = 0;
    if (atomic_compare_exchange_strong(&m->door, &door, POKED | PREEMPT)) {
        send(m);
        return true;
    }
    /* A G that makes one quick call after another is hardly ever found outside one. */
    if (door == SHUT) atomic_compare_exchange_strong(&m->door, &door, SHUT | PREEMPT);
    return false;
}

void poke_g(struct g *g) {
    g->attention = true;
    g_wake(g);
    /* If the G is just now being scheduled, both sides can miss. sysmon then pokes again. */
    struct m *m = g->m;
    if (m && m != m_self() && m->current == g && !(atomic_fetch_or(&m->door, POKED) & POKED))
        send(m);
}

bool poke_evict(struct m *m) {
    uint32_t door = SHUT | MAY_RESTART;
    if (!atomic_compare_exchange_strong(&m->door, &door, door | POKED | EVICTED)) return false;
    send(m);
    return true;
}

static long make_remote_call(const struct remote_call *remote_call) {
    const uint64_t *a = remote_call->arguments;
    return sys(remote_call->number, a[0], a[1], a[2], a[3], a[4], a[5]);
}

void poke_received(struct m *m) {
    uint32_t door = atomic_fetch_and(&m->door, OF_THE_CALL);
    if (door & PREEMPT) m->preempt = true;
    struct remote_call *remote_call =
        PEEK(m->remote_call) ? atomic_exchange(&m->remote_call, NULL) : NULL;
    if (!remote_call) return;
    remote_call->result = make_remote_call(remote_call);
    if (--remote_call->outstanding == 0)
        sys(SYS_futex, &remote_call->outstanding, FUTEX_WAKE_PRIVATE, 1);
}

static COLD void await_poke(struct m *m) {
    nanos began = clock_now();
    while (m->door && clock_now() - began < POKE_LOST_AFTER) sys(SYS_sched_yield);
    if (m->door) send(m);
}

void poke_again(struct m *m) {
    if (m->door & POKED) send(m);
}

void poke_shut_door(struct m *m, bool may_restart) {
    uint32_t shut = may_restart ? SHUT | MAY_RESTART : SHUT;
    for (uint32_t open = 0; !atomic_compare_exchange_strong(&m->door, &open, shut); open = 0)
        await_poke(m);
}

void poke_open_door(struct m *m) {
    if (atomic_fetch_and(&m->door, ~(uint32_t)(OF_THE_CALL | PREEMPT)) & PREEMPT) m->preempt = true;
}

long poke_remote_call(struct m *m, long number, const uint64_t arguments[6]) {
    struct remote_call remote_call = {number, arguments, -ESRCH, 0};
    struct m *self = m_self();
    lock(&ms.lock); /* one at a time, and no M starts without its effect */
    long own_result = !m || m == self ? make_remote_call(&remote_call) : 0;
    if (own_result >= 0) {
        FOR_EACH (other, &ms.all, struct m, link) {
            if (other == self || (m && other != m)) continue;
            remote_call.outstanding++;
            other->remote_call = &remote_call;
            send(other);
        }
    }
    struct timespec patience = timespec_of(POKE_LOST_AFTER);
    for (uint32_t left; (left = remote_call.outstanding);) {
        if (sys(SYS_futex, &remote_call.outstanding, FUTEX_WAIT_PRIVATE, left, &patience) !=
            -ETIMEDOUT)
            continue;
        FOR_EACH (other, &ms.all, struct m, link)
            if (other->remote_call) send(other);
    }
    unlock(&ms.lock);
    return !m || m == self ? own_result : remote_call.result;
}
