#include "runtime/monitor/faults.h"

#include "runtime/core/cpu_time.h"
#include "runtime/core/park.h"
#include "runtime/core/poke.h"

#define FIRST_PATIENCE (16 * MILLISECOND)
#define FAULTS_MEMORY (50 * MILLISECOND)
#define HURRY (5 * MILLISECOND)
#define SCAN_EVERY MILLISECOND

/* An M that has slept this long no longer counts against BARROW_MAXTHREADS. */
#define FIRST_STUCK_AFTER (250 * MILLISECOND)
#define NEXT_STUCK_AFTER (10 * MILLISECOND)

enum { MOST_SCANNED = 32 };

static struct { nanos found_at, taken_at, scanned_at; } faults PER_PROCESS;

nanos faults_patience(void) {
    return PEEK(sched.faulting) ? 0 : FIRST_PATIENCE >> MIN(PEEK(without_p.unlocked) / 2, 32);
}

void faults_note_taken(nanos now) { faults.taken_at = now; }

bool faults_are_frequent(nanos now) { return now - faults.taken_at < HURRY; }

static void watch_one(struct m *m, nanos now) {
    struct alone *alone = &m->alone;
    struct g *g = m->current;
    nanos cpu = clock_of_thread(m->tid), used = cpu - alone->cpu, last_seen = alone->seen_at;
    alone->cpu = cpu;
    alone->seen_at = now;
    if (!last_seen || used) alone->asleep_since = now;
    if (!last_seen || !g) return;
    if (!PEEK(cpu_time_measured)) g->record.cpu_time += (uint64_t)used;
    if (g->attention) poke_g(g);
    if (used > MIN(now - last_seen, 4 * SCAN_EVERY) / 2 && !g_needs_no_p(g) && !poke_preempt(m))
        poke_again(m);
    if (!alone->is_stuck &&
        now - alone->asleep_since >= (ms.stuck ? NEXT_STUCK_AFTER : FIRST_STUCK_AFTER)) {
        alone->is_stuck = true;
        ms.stuck++;
    }
}

void faults_watch(nanos now) {
    if (PEEK(without_p.fault_found) && atomic_exchange(&without_p.fault_found, false))
        faults.found_at = now;
    bool faulting = now - faults.found_at < FAULTS_MEMORY;
    if (faulting != PEEK(sched.faulting)) STORE(sched.faulting, faulting);
    if (!PEEK(without_p.count) || now - faults.scanned_at < SCAN_EVERY) return;
    faults.scanned_at = now;
    lock(&without_p.lock);
    for (uint32_t left = MIN(PEEK(without_p.count), MOST_SCANNED); left > 0; left--) {
        struct m *m = CONTAINER_OF(list_pop(&without_p.all), struct m, alone.link);
        list_append(&without_p.all, &m->alone.link);
        watch_one(m, now);
    }
    unlock(&without_p.lock);
}
