/* Parking and waking Gs. */
#pragma once
#include "runtime/core/grip.h"

/* A G with a priority of its own has its own M, and the kernel alone decides when it runs. With a
 * P, an urgent one would wait behind other Gs, and others would wait while a lowly one is starved.
 */
static inline bool g_needs_no_p(const struct g *g) {
    return PEEK(g->has_own_priority) || g->record.locks & BARROW_LOCK_LENT;
}

/* Starts loading what the G touches first: the top of its stack, and glibc's descriptor of it.
 * The offset is where glibc has long kept its state of cancellation; a wrong one costs nothing. */
static inline void g_fetch_early(const struct g *g) {
    enum { CANCELLATION = 0x308 };
    const char *stack = (const char *)registers_sp(&g->record.registers);
    const char *descriptor = (const char *)g->record.fs_base;
    for (size_t at = 0; at < 4UL * CACHE_LINE; at += CACHE_LINE) __builtin_prefetch(stack + at);
    __builtin_prefetch(descriptor);
    __builtin_prefetch(descriptor + CANCELLATION);
}

/* For a step to return: says why it waits. It is called again at the deadline at the latest. */
static inline enum step g_park(struct g *g, enum barrow_wait reason, uint64_t subject,
                               nanos deadline) {
    g->record.wait = (uint8_t)reason;
    g->record.wait_on = subject;
    g->deadline = deadline;
    return STEP_PARK;
}

/* Has the G's step called again: next on this P, or behind those already runnable. The pointer may
 * be stale. These only queue it, so the caller may hold locks; see m_share_work. */
void g_wake(struct g *g);
void g_wake_behind(struct g *g);

/* Its descriptor is ready. It goes behind the others, unless it is still warm. */
void g_wake_for_event(struct g *g);

/* The running G has answered its peer, and found the next request there without waiting. Whether
 * it may go on, as a warm G might have gone first. */
bool g_may_take_another_turn(struct g *g);

/* A queue is long from this many Gs. */
enum { LONG_QUEUE = 32 };

/* Like g_wake, but if the G was parked it is the caller's to run. */
bool g_claim(struct g *g);

/* Queues a runnable G that no M has. */
void g_ready(struct g *g, bool next);

/* For the current G, which has begun a hand-off that may restart: its call is broken off then.
 * NEVER takes that back. */
void g_evict_at(struct g *g, nanos deadline);

/* After the G has left the M. False if it was woken meanwhile, and is still the caller's. */
bool g_commit_park(struct m *m, struct g *g);

/* Wakes the Gs whose deadlines on this P have come. */
void p_run_timers(struct p *p, nanos now);
void cluster_run_timers(struct cluster *cluster, nanos now);

/* Calls for another M if this one has woken more than it will run. Every M does this before it
 * runs the program or blocks. */
void m_share_work_slowly(struct m *m);

static inline void m_share_work(struct m *m) {
    if (m->woke) m_share_work_slowly(m);
}
