/* A G's `locks` and `locked_m`, and its M's `owner` and `has_private_state`, change under gs.lock.
 */
#include "runtime/sched/pin.h"

#include "runtime/core/poke.h"
#include "runtime/core/wake.h"
#include "runtime/sched/idle.h"
#include "runtime/wait/handoff.h"

enum { LEAVES_STATE = PIN_INHERITED | BARROW_LOCK_RESOURCE | BARROW_LOCK_LENT };

static void set_locks(struct g *g, struct m *m, unsigned locks) {
    STORE(gs.locked,
          PEEK(gs.locked) + bounds_count_lock(locks) - bounds_count_lock(g->record.locks));
    if (!g->record.locks) m->stays_for_others = m->must_stay || m->has_forked;
    g->record.locks = (uint8_t)locks;
    if (!(locks & BARROW_LOCK_SCHEDULING)) {
        STORE(g->has_own_priority, false);
        STORE(g->priority, 0);
    }
    m->has_private_state = locks & LEAVES_STATE;
    RELEASE(m->owner, locks ? g : NULL); /* pairs with `find`, which then reads `dismissed` */
    RELEASE(g->locked_m, locks ? m : NULL);
}

enum pin_result pin_self(struct g *g, enum barrow_lock reason) {
    bool needs_home = g == gs.first && bounds_count_lock(reason) && !g->detached;
    if (bounds_count_lock(reason) && !g->locked_m && !needs_home && !bounds_allow_lock(g))
        return PIN_LATER;
    /* This M could not exit with the G. If there is no other, it will stay behind, of no use. */
    if (bounds_count_lock(reason) && !g->locked_m && !needs_home && m_is_tied(m_self()) &&
        pin_other(g->record.tid, reason) > 0)
        return PIN_MOVE;
    lock(&gs.lock);
    struct m *m = g->locked_m ? g->locked_m : needs_home ? ms.first : m_self();
    set_locks(g, m, g->record.locks | reason);
    unlock(&gs.lock);
    if (m != m_self()) return PIN_MOVE;
    g->pins += reason == BARROW_LOCK_ASKED;
    return PIN_HERE;
}

/* It exits only on this wake-up, so the pointer is good until then. */
static void dismiss(struct m *m) {
    m->dismissed = true;
    m_wake(m, NULL);
}

/* An M that the G never reached is asleep where nothing else would wake it. */
static void unlock_from(struct m *own, struct g *g, bool state_stays) {
    bool ends = own != ms.first && (state_stays || own != m_self());
    if (ends) own->dismissed = true;
    set_locks(g, own, 0);
    own->has_private_state = state_stays;
    if (ends) dismiss(own);
}

void pin_release(struct g *g, enum barrow_lock reason) {
    if (!(g->record.locks & reason)) return;
    if (reason == BARROW_LOCK_ASKED && g->pins && --g->pins) return;
    lock(&gs.lock);
    unsigned left = g->record.locks & ~(unsigned)reason;
    if (left)
        set_locks(g, g->locked_m, left);
    else
        unlock_from(g->locked_m, g, false);
    unlock(&gs.lock);
}

/* An M with no state of its own, which sleeps until it is woken for its owner. */
static struct m *reserve_m(void) {
    static struct g nobody;
    struct m *m = idle_take_m();
    if (m || m_is_clean(m_self())) return m ? m : m_create(&nobody);
    for (int attempt = 0; attempt < 100 && !m; attempt++) {
        sysmon_request_m();
        clock_pause(100 * MICROSECOND << MIN(attempt, 6));
        m = idle_take_m();
    }
    return m;
}

/* A G whose M the kernel has preempted could not move until that M ran again. So it is locked where
 * it is. An M whose P has been taken waits for without_p.lock before it can put its G down. */
static void lock_in_place(struct g *g, enum barrow_lock reason) {
    struct m *m = g->m;
    if (!m || m == ms.first || g == gs.first) return;
    struct p *p = m->p;
    lock(&without_p.lock);
    bool taken = p && p_take_from_sleeper_locked(p, m, clock_of_thread(m->tid));
    if (taken && m->current == g && m_is_clean(m)) set_locks(g, m, reason);
    unlock(&without_p.lock);
    if (taken) p_hand_off(p);
}

long pin_other(int tid, enum barrow_lock reason) {
    for (struct m *spare = NULL;;) {
        lock(&gs.lock);
        struct g *g = g_lock(tid);
        if (g && !g->locked_m && reason == BARROW_LOCK_LENT) lock_in_place(g, reason);
        struct m *m = !g ? NULL : g->locked_m ? g->locked_m : g == gs.first ? ms.first : spare;
        long result = m ? m->tid : -ESRCH;
        if (m) {
            bool moves = !g->locked_m;
            set_locks(g, m, g->record.locks | reason);
            if (moves) poke_g(g);
        }
        if (g) g_unlock(g);
        unlock(&gs.lock);
        if (spare && spare != m) dismiss(spare);
        if (m || !g) return result;
        if (!bounds_allow_lock(m_self()->current) || !(spare = reserve_m())) return -EAGAIN;
    }
}

static void note_priority(struct g *g) {
    STORE(g->has_own_priority, m_has_own_priority(g->locked_m->tid));
    STORE(g->priority, m_priority(g->locked_m->tid));
}

void pin_note_priority(int tid) {
    lock(&gs.lock);
    struct g *g = g_lock(tid);
    if (g && g->record.locks & BARROW_LOCK_SCHEDULING) note_priority(g);
    if (g) g_unlock(g);
    unlock(&gs.lock);
}

bool pin_inherit(struct g *child, const struct g *parent) {
    struct m *m = bounds_allow_lock(m_self()->current) ? m_create(child) : NULL;
    if (!m) return false;
    lock(&gs.lock);
    set_locks(child, m, parent->record.locks & PIN_INHERITED);
    if (parent->record.locks & BARROW_LOCK_SCHEDULING) note_priority(child);
    unlock(&gs.lock);
    return true;
}

APART void pin_release_all(struct g *g) {
    while (g->detached) handoff_attach(g);
    lock(&gs.lock);
    unlock_from(g->locked_m, g, g->locked_m->has_private_state);
    unlock(&gs.lock);
}

/* What its own G tied to it ends with that G, as it would with a kernel thread. */
void pin_retire(struct m *m) {
    ms.retired++;
    while (m->stays_for_others && m_is_tied(m)) m_sleep(m, m->must_stay ? NEVER : SECOND);
    ms.retired--;
    m_exit(m);
}
