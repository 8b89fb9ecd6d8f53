#include "runtime/core/trace.h"

#include <sys/mman.h>

#define LONGEST_REQUEST (2 * SECOND)
#define KEEP_EVENTS (10 * SECOND)

_Atomic bool trace_on PER_PROCESS;
struct barrow_status *status_file PER_PROCESS;

COLD void trace_record(enum barrow_event_kind kind, const struct m *m, const struct g *g,
                       const struct p *p, uint32_t detail) {
    uint64_t number = __atomic_fetch_add(&status_file->events_begun, 1, __ATOMIC_RELAXED);
    struct barrow_event *event = &status_file->events[number % BARROW_TRACE_EVENTS];
    __atomic_store_n(&event->sequence, 0, __ATOMIC_RELAXED);
    atomic_thread_fence(memory_order_release);
    event->time = (uint64_t)clock_now();
    event->g_tid = g ? g->record.tid : 0;
    event->m_tid = m->tid;
    event->p = (int16_t)(p ? p->id : -1);
    event->kind = (uint16_t)kind;
    event->detail = detail;
    __atomic_store_n(&event->sequence, number + 1, __ATOMIC_RELEASE);
}

void trace_follow_request(nanos now) {
    static struct { nanos asked, asked_at, last_on; } request PER_PROCESS;
    if (!status_file) return;
    nanos asked = (nanos)__atomic_load_n(&status_file->trace_until, __ATOMIC_RELAXED);
    if (asked != request.asked) request.asked_at = now;
    request.asked = asked;
    bool on = now < asked && now - request.asked_at < LONGEST_REQUEST;
    if (on != PEEK(trace_on)) {
        trace_on = on;
        FOR_EACH_P (p) {
            struct m *m = p->m;
            if (m && m->current) trace(BARROW_EVENT_RUN, m, p, 0);
        }
    }
    if (on) request.last_on = now;
    if (request.last_on && now - request.last_on > KEEP_EVENTS) {
        sys(SYS_madvise, status_file->events, sizeof status_file->events, MADV_REMOVE);
        request.last_on = 0;
    }
}
