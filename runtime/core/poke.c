/* A signal shortens a write and fails a sleep, so a poke must never reach a call that the program
 * would not have had interrupted. Each M has a door. A sender marks it POKED before it signals, and
 * the handler clears that; the M marks it SHUT before a call, but only once it is not POKED. A
 * signal for the G goes through a shut door too. A preemption waits at it, for the M to find.
 *
 * A tracer may drop a signal, as strace can when it detaches, so nobody waits for one for ever. */
#include "runtime/core/poke.h"

#include "runtime/core/park.h"
#include "runtime/core/remote_call.h"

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
    uint32_t door = SHUT | MAY_RESTART;
    if (!atomic_compare_exchange_strong(&m->door, &door, door | POKED | EVICTED)) return false;
    send(m);
    return true;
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
