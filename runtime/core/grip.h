/* How an M loses its P when it sleeps without notice: in a page fault, or in a call that was not
 * expected to wait.
 *
 * An M grips its P only inside the scheduler, which touches none of the program's memory. In the
 * program, and in the handler of a call, `m->p` is only a hint: sysmon may have taken that P. It
 * sends no signal, which would withdraw a fault from a userfaultfd. It marks the M's `tenure`:
 *
 *   KEPT --sysmon--> WANTED --sysmon, if the M has not run since and does not grip--> GONE
 *   WANTED or GONE --the M, when it next grips--> KEPT
 *
 * Gripping needs no fence. sysmon acts only on an M that is off its processor, as its CPU clock
 * shows, and leaving the processor was a fence.
 *
 * When the fault ends the G runs on without a P, until its next call or until sysmon finds it using
 * the processor. A G that has been faulting starts out that way, so that nobody waits for sysmon.
 */
#pragma once
#include "runtime/core/p.h"

enum tenure { P_KEPT, P_WANTED, P_GONE };

/* The Ms whose tenure is P_GONE. */
extern struct ms_without_p {
    struct lock lock;
    struct list all;
    _Atomic uint32_t count;
    _Atomic uint32_t unlocked; /* of those, how many no other count of held Ms includes */
    _Atomic bool fault_found;  /* by a probe, since sysmon last cleared this */
} without_p;

void p_settle_tenure(struct m *m);

/* From here `m->p` is true. */
static inline void p_grip(struct m *m) {
    STORE(m->grips, true);
    atomic_signal_fence(memory_order_seq_cst);
    if (UNLIKELY(PEEK(m->tenure))) p_settle_tenure(m);
}

static inline void p_loosen(struct m *m) { RELEASE(m->grips, false); }

/* The caller has read the M's CPU clock earlier. If true, the P is the caller's. */
bool p_take_from_sleeper(struct p *p, struct m *m, nanos cpu);
bool p_take_from_sleeper_locked(struct p *p, struct m *m, nanos cpu);

/* The M has no P, and is about to run its G all the same. */
void m_go_without_p(struct m *m);

/* These bracket a G's run, to find out whether it sleeps in faults. That takes two system calls, so
 * it is done only when sysmon has a suspicion. */
void m_probe_begin(struct m *m);
void m_probe_end(struct m *m, struct g *g);

static inline bool m_should_probe(struct m *m, const struct g *g) {
    return PEEK(sched.faulting) | PEEK(m->probes_wanted) | g->runs_without_p;
}
