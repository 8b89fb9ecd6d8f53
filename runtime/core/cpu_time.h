/* Each G's CPU time. sysmon samples it, which is free; once the program asks for a thread's clock,
 * every switch measures it. */
#pragma once
#include "runtime/core/m.h"

extern _Atomic bool cpu_time_measured;

void cpu_time_charge(struct m *m, struct g *g);

static inline void cpu_time_begin(struct m *m) {
    if (UNLIKELY(PEEK(cpu_time_measured))) m->run_began = clock_now();
}

static inline void cpu_time_end(struct m *m, struct g *g) {
    if (UNLIKELY(PEEK(cpu_time_measured))) cpu_time_charge(m, g);
}

/* Never less than it last returned. For any G but the current one, the caller holds its lock. */
nanos cpu_time_of(struct g *g);
