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
    for (uint32_t door = m->door; door & MAY_RESTART && !(door & EVICTED);) {
        if (!atomic_compare_exchange_weak(&m->door, &door, door | POKED | EVICTED)) continue;
        send(m);
        return true;
    }
    return false;
}

void poke_received(struct m *m) {
    uint32_t door = atomic_fetch_and(&m->door, OF_THE_CALL);
    if (door & PREEMPT) m->preempt = true;
    remote_call_serve(m);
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

/* Remote calls are posted under ms.lock, and an M serves them under it before it starts another or
 * exits. So a new M either inherits the effect or is asked too. */
struct remote_call {
    long number;
    uint64_t arguments[6];
    _Atomic long result;
    _Atomic uint32_t outstanding;
};

static struct remote_call for_all PER_PROCESS;

static long make(const struct remote_call *call) {
    const uint64_t *a = call->arguments;
    return sys(call->number, a[0], a[1], a[2], a[3], a[4], a[5]);
}

static void serve(struct remote_call *call) {
    call->result = make(call);
    if (--call->outstanding == 0) sys(SYS_futex, &call->outstanding, FUTEX_WAKE_PRIVATE, INT32_MAX);
}

void remote_call_serve(struct m *m) {
    if (PEEK(m->owes_call_for_all) && atomic_exchange(&m->owes_call_for_all, false))
        serve(&for_all);
    struct remote_call *call = PEEK(m->remote_call) ? atomic_exchange(&m->remote_call, NULL) : NULL;
    if (call) serve(call);
}

static void await(struct remote_call *call) {
    struct timespec patience = timespec_of(POKE_LOST_AFTER);
    for (uint32_t left; (left = call->outstanding);) {
        if (sys(SYS_futex, &call->outstanding, FUTEX_WAIT_PRIVATE, left, &patience) != -ETIMEDOUT)
            continue;
        lock(&ms.lock);
        FOR_EACH (m, &ms.all, struct m, link)
            if (m->remote_call || m->owes_call_for_all) send(m);
        unlock(&ms.lock);
    }
}

/* False if the M has yet to make an earlier one. */
static bool post(struct m *target, struct remote_call *call) {
    bool is_taken = false;
    lock(&ms.lock);
    FOR_EACH (m, &ms.all, struct m, link) {
        if (m != target || (is_taken = m->remote_call)) continue;
        call->outstanding = 1;
        m->remote_call = call;
    }
    unlock(&ms.lock);
    return !is_taken;
}

long remote_call(struct m *m, long number, const uint64_t arguments[6]) {
    struct remote_call call = {.number = number, .result = -ESRCH};
    memcpy(call.arguments, arguments, sizeof call.arguments);
    if (m == m_self()) return make(&call);
    while (!post(m, &call)) clock_pause(100 * MICROSECOND);
    if (call.outstanding) send(m);
    await(&call);
    return call.result;
}

void remote_call_await_all(void) { await(&for_all); }

long remote_call_all(long number, const uint64_t arguments[6]) {
    for (lock(&ms.lock); for_all.outstanding; lock(&ms.lock)) {
        unlock(&ms.lock);
        await(&for_all);
    }
    for_all.number = number;
    memcpy(for_all.arguments, arguments, sizeof for_all.arguments);
    long result = make(&for_all);
    FOR_EACH (m, &ms.all, struct m, link) {
        if (result < 0 || m == m_self()) continue;
        for_all.outstanding++;
        m->owes_call_for_all = true;
        send(m);
    }
    unlock(&ms.lock);
    return result;
}
