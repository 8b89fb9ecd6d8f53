/* Scheduling events, recorded in the status file while `barrow trace` asks for them. */
#pragma once
#include "runtime/core/p.h"

extern _Atomic bool trace_on;

/* The status file; NULL if it could not be made, which costs only the barrow command its view. */
extern struct barrow_status *status_file;

void trace_record(enum barrow_event_kind kind, const struct m *m, const struct g *g,
                  const struct p *p, uint32_t detail);

static inline void trace(enum barrow_event_kind kind, const struct m *m, const struct p *p,
                         uint32_t detail) {
    if (UNLIKELY(PEEK(trace_on))) trace_record(kind, m, m->current, p, detail);
}

static inline void trace_steal(const struct m *m, const struct g *g, const struct p *victim) {
    if (UNLIKELY(PEEK(trace_on)))
        trace_record(BARROW_EVENT_STEAL, m, g, m->p, (uint32_t)victim->id);
}

/* From sysmon: starts or stops, and later frees the events' memory. */
void trace_follow_request(nanos now);
