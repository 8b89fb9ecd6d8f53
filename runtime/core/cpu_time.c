/* Reading an M's clock takes a system call, so a short run is charged by the wall clock. A long one
 * may include sleep, or time that the kernel gave to others, and is charged what the M has used
 * since its clock was last read, less the short runs in between. A locked G is charged all that
 * its M uses, since a timer on its clock counts that too. */
#include "runtime/core/cpu_time.h"

#define SHORT_RUN (50 * MICROSECOND)

_Atomic bool cpu_time_measured PER_PROCESS;

static nanos used_in_run(const struct m *m, nanos cpu, nanos wall) {
    return MIN(MAX(cpu - m->cpu_mark - m->cpu_unmarked, 0), wall);
}

APART void cpu_time_charge(struct m *m, struct g *g) {
    nanos now = clock_now(), used = m->run_began ? now - m->run_began : 0;
    bool is_owner = PEEK(g->locked_m) == m;
    if (m->run_began && used < SHORT_RUN && !is_owner) {
        m->cpu_unmarked += used;
        m->cpu_marked_for = NULL;
    } else {
        nanos cpu = clock_of_thread(m->tid);
        used = used_in_run(m, cpu, is_owner && m->cpu_marked_for == g ? NEVER : used);
        m->cpu_mark = cpu;
        m->cpu_unmarked = 0;
        m->cpu_marked_for = g;
    }
    m->run_began = now;
    g->record.cpu_time += (uint64_t)used;
}

nanos cpu_time_of(struct g *g) {
    struct m *m = g->m;
    if (!PEEK(cpu_time_measured)) cpu_time_measured = true;
    if (m == m_self() && m->current == g) cpu_time_charge(m, g);
    nanos time = (nanos)g->record.cpu_time;
    if (m && m != m_self() && m->current == g) {
        if (m->run_began) {
            time += used_in_run(m, clock_of_thread(m->tid), clock_now() - m->run_began);
        } else { /* it has been running since before anyone asked */
            m->cpu_mark = clock_of_thread(m->tid);
            m->run_began = clock_now();
        }
    }
    nanos reported = g->cpu_reported;
    while (time > reported && !atomic_compare_exchange_weak(&g->cpu_reported, &reported, time)) {
    }
    return MAX(time, reported);
}
