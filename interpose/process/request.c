/* What barrow.h and barrow's own wrappers ask for. */
#include "interpose/task/request.h"

#include "interpose/futex/kernel_tid.h"
#include "interpose/io/io.h"
#include "interpose/process/process.h"
#include "runtime/base/log.h"
#include "runtime/monitor/limits.h"
#include "runtime/monitor/status.h"
#include "runtime/sched/pin.h"

enum { CROWD = 16 };

static uint32_t woken_gs_waiting(struct p *p) {
    return run_queue_length(&p->queue) + global_length(URGENT) + global_length(WOKEN);
}

/* Foreign code may spin, and then each hand-off waits milliseconds for a processor. A G in the run
 * queue behind a crowd of callers would wait for all of those. So a caller of a slow function first
 * joins the busy Gs, which woken ones go before. */
static bool makes_way(struct g *g, int sleepiness) {
    struct m *m = m_self();
    if (!sleepiness || !m->p || g->detached || PEEK(g->turn) != TURN_NONE) return false;
    if (!g->busy && woken_gs_waiting(m->p) >= CROWD) {
        m->preempt = true;
        return true;
    }
    m->p->yielded = true;
    g->busy = false;
    return false;
}

static long foreign_enter(struct thread *t, int16_t *sleepiness) {
    if (makes_way(&t->g, *sleepiness)) return RESTART_ALWAYS;
    if (!handoff_detach(&t->g, sleepiness))
        return call_await_turn(t, bound_lane(BARROW_BOUND_FOREIGN, 0));
    return pin_self(&t->g, BARROW_LOCK_FOREIGN) == PIN_MOVE ? CALL_MOVES : 0;
}

static long count_foreign_calls(long count) {
    m_self()->counters[BARROW_COUNT_FOREIGN_CALLS] += (uint64_t)count;
    return 0;
}

static long foreign_leave(struct g *g) {
    if (!g->detached) return 0;
    handoff_attach(g);
    if (!g->detached) pin_release(g, BARROW_LOCK_FOREIGN);
    return 0;
}

static long stats(uintptr_t address, size_t size) {
    struct barrow_summary now;
    status_count(&now);
    struct barrow_stats all = {.gs = now.gs,
                               .peak_gs = now.peak_gs,
                               .gs_started = now.gs_started,
                               .threads = now.threads,
                               .peak_threads = now.peak_threads,
                               .blocked_threads = now.blocked_ms,
                               .maxprocs = now.maxprocs,
                               .max_threads = now.max_threads,
                               .handoffs = now.counters[BARROW_COUNT_HANDOFFS],
                               .preemptions = now.counters[BARROW_COUNT_PREEMPTIONS],
                               .traps = now.counters[BARROW_COUNT_TRAPS],
                               .patched = now.counters[BARROW_COUNT_PATCHED],
                               .foreign_calls = now.counters[BARROW_COUNT_FOREIGN_CALLS]};
    return copy_out(address, &all, MIN(size, sizeof all));
}

static long exchange(unsigned old, enum barrow_knob knob, long count) {
    if (count > 0) limits_set(knob, (uint32_t)MIN(count, INT32_MAX));
    return old;
}

long call_request(struct thread *t) {
    static int16_t bracketed_sleepiness;
    const uint64_t *a = arguments_of(t);
    long number = (long)a[1];
    switch ((int)a[0]) {
    case BARROW_REQUEST_ACTIVE: return 1;
    case BARROW_REQUEST_LOCK: return call_pin(t, BARROW_LOCK_ASKED);
    case BARROW_REQUEST_UNLOCK:
        if (t->g.pins) pin_release(&t->g, BARROW_LOCK_ASKED);
        return 0;
    case BARROW_REQUEST_ENTER_SYSCALL: return foreign_enter(t, &bracketed_sleepiness);
    case REQUEST_FOREIGN_ENTER: {
        long result = foreign_enter(t, (int16_t *)a[2]);
        return result ? result : count_foreign_calls(number);
    }
    case REQUEST_FOREIGN_COUNT: return count_foreign_calls(number);
    case BARROW_REQUEST_EXIT_SYSCALL:
    case REQUEST_FOREIGN_LEAVE: return foreign_leave(&t->g);
    case BARROW_REQUEST_MAXPROCS: return exchange(sched.maxprocs, BARROW_KNOB_MAXPROCS, number);
    case BARROW_REQUEST_MAX_THREADS:
        return exchange(bounds_max_threads(), BARROW_KNOB_MAXTHREADS, number);
    case BARROW_REQUEST_STATS: return stats(a[2], a[1]);
    case REQUEST_SHOW_COROUTINES: t->g.record.coroutines = a[2]; return 0;
    case REQUEST_TRY_CALL: return io_try(t, a[2]);
    case REQUEST_AWAIT_BELL: return io_await_bell(t, number, (uint32_t)a[2]);
    case REQUEST_LOG: log_text(&(struct text){(char *)a[2], a[1], a[1]}); return 0;
    case REQUEST_KERNEL_TID_BEGIN:
    case REQUEST_KERNEL_TID_END: return kernel_tid_request(t, (int)a[0], number);
    default: return 0;
    }
}
