/* Leads a system call to its handler, and the handler's result back to the scheduler. */
#include "interpose/interpose.h"
#include "interpose/proc/proc.h"
#include "interpose/process/process.h"
#include "interpose/table.h"

#include <linux/futex.h>

/* Compilers clear even a small structure with a loop. */
static INLINE void clear_words(void *start, size_t size) {
    typedef uint64_t __attribute__((may_alias)) word;
#pragma GCC unroll 16
    for (size_t i = 0; i < size / sizeof(word); i++) ((word *)start)[i] = 0;
}

static INLINE void call_prepare(struct thread *t) {
    const struct call_kind *kind = call_kind_find(t);
    clear_words(&t->call, sizeof t->call);
    t->call.kind = kind;
    t->call.handler = kind->handler;
    t->call.until = NEVER;
    t->call.clock = CLOCK_MONOTONIC;
    if (UNLIKELY(PEEK(proc_views)) && proc_view_claims(t)) t->call.handler = call_proc_view;
    if (UNLIKELY(PEEK(t->filter))) seccomp_judge(t);
}

static INLINE void set_result(struct thread *t, long result) {
    if (UNLIKELY(result == RESTART_ALWAYS || result == RESTART_IF_ASKED)) {
        if (signal_restarts_call(t, result == RESTART_ALWAYS)) {
            registers_rewind_call(registers_of(t));
            t->g.exact = true;
            return;
        }
        result = -EINTR;
    }
    registers_set_result(registers_of(t), result);
}

/* A call that was broken off so that its G could move begins again on the new M. It does not go
 * back to the program for that, where a handler could run without ending it. */
static COLD bool begins_again_elsewhere(struct thread *t) {
    const struct m *own = PEEK(t->g.locked_m);
    if (!own || own == m_self() || t->signals.taken) return false;
    bool never_restarts = t->call.never_restarts;
    if (t->signals.mask_is_replaced) signal_mask_put_back(t);
    call_prepare(t);
    t->call.was_broken_off = true;
    t->call.never_restarts = never_restarts;
    return true;
}

static INLINE enum step call_conclude(struct thread *t, long result) {
    struct g *g = &t->g;
    if (result == CALL_PARKED) return STEP_PARK;
    if (UNLIKELY(result == CALL_MOVES)) return STEP_MOVE;
    if (t->call.cleanup) t->call.cleanup(t);
    handoff_cancel(g);
    if (result == CALL_EXITS) return STEP_EXIT;
    if (UNLIKELY(result == RESTART_ALWAYS) && t->call.was_broken_off && begins_again_elsewhere(t))
        return STEP_MOVE;
    if (result != CALL_JUMPED) set_result(t, result == CALL_YIELDS ? 0 : result);
    if (UNLIKELY(t->signals.mask_is_replaced)) signal_mask_put_back(t);
    signals_claim_vacant(t);
    if (UNLIKELY(t->call.ends_turn)) return STEP_DEFER;
    return result == CALL_YIELDS ? STEP_YIELD : STEP_DONE;
}

static enum step call_step(struct g *g) {
    struct thread *t = thread_of(g);
    return call_conclude(t, t->call.handler(t));
}

/* Callers of libc expect no vector register to survive, so only its own code matters. That may be
 * compiled for AVX, but keeps nothing so wide across a futex call. Some versions wait with a bit
 * set only in one small function, which has no use for vectors at all. */
static enum vector_extent vector_extent_of(struct thread *t) {
    if (!is_in_glibc(registers_pc(registers_of(t)))) return VECTORS_ALL;
    if (number_of(t) != SYS_futex) return VECTORS_BASIC;
    bool has_bit_set = (arguments_of(t)[1] & FUTEX_CMD_MASK) == FUTEX_WAIT_BITSET;
    return has_bit_set && interpose.glibc.wait_spares_vectors ? VECTORS_CONTROL : VECTORS_XMM;
}

struct g *interpose_call(struct g *g) {
    struct thread *t = thread_of(g);
    struct m *m = m_self();
    call_prepare(t);
    g->exact = false;
    g->vector_extent = vector_extent_of(t);
    g->step = call_step;
    /* After a real call the processor mispredicts every return, so the fewer frames the better. */
    long result = t->call.handler == call_quick ? call_quick(t) : t->call.handler(t);
    return schedule_after_step(m, g, call_conclude(t, result));
}
