/* As a thread exits, glibc gives back the pages well below its stack pointer. The last thread on
 * that stack did the same, so they are there only if this one has faulted them in. If it has not
 * lived for as long as a few faults take, the call is not worth making. */
#pragma once
#include "interpose/call/call.h"

#include <sys/mman.h>

enum { TICKS_OF_A_FEW_FAULTS = 8000 };

/* Reading the ticks is slow. While threads exit in quick succession, the last exit will do. */
static inline void stack_age_begin(struct thread *t) {
    const struct m *m = m_self();
    t->started_at_tick = m->exits_are_frequent ? m->last_exit_tick : cpu_ticks();
}

static inline bool stack_advice_is_needless(struct thread *t) {
    const uint64_t *a = arguments_of(t);
    const struct barrow_g *record = &t->g.record;
    if ((int)a[2] != MADV_DONTNEED || a[0] != record->stack_low) return false;
    struct m *m = m_self();
    uint64_t now = cpu_ticks();
    m->exits_are_frequent = now - m->last_exit_tick < TICKS_OF_A_FEW_FAULTS / 2;
    m->last_exit_tick = now;
    uintptr_t caller;
    return now - t->started_at_tick < TICKS_OF_A_FEW_FAULTS &&
           a[0] + a[1] <= registers_sp(&record->registers) &&
           copy_in(&caller, registers_return_slot(&record->registers), sizeof caller) &&
           is_in_glibc(caller);
}
