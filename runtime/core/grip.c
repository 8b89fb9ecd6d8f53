#include "runtime/core/grip.h"

#include <sys/resource.h>

/* A G that faults starts that many of its next runs without a P. One that also uses up its slice
 * must fault more than once or twice, or it is only a busy G. */
enum { RUNS_WITHOUT_P = 8, FAULTS_OF_BUSY_G = 4 };

struct ms_without_p without_p PER_PROCESS;

static void enlist_locked(struct m *m) {
    struct g *g = m->current;
    m->alone = (struct alone){.is_unlocked = !g || !PEEK(g->locked_m)};
    list_append(&without_p.all, &m->alone.link);
    without_p.count++;
    without_p.unlocked += m->alone.is_unlocked;
}

COLD void p_settle_tenure(struct m *m) {
    if (atomic_exchange(&m->tenure, P_KEPT) != P_GONE) return;
    m->p = NULL;
    lock(&without_p.lock);
    list_remove(&without_p.all, &m->alone.link);
    without_p.count--;
    without_p.unlocked -= m->alone.is_unlocked;
    ms.stuck -= m->alone.is_stuck;
    unlock(&without_p.lock);
}

bool p_take_from_sleeper_locked(struct p *p, struct m *m, nanos cpu) {
    uint8_t tenure = P_KEPT;
    if (!atomic_compare_exchange_strong(&m->tenure, &tenure, P_WANTED)) return false;
    bool may = clock_of_thread(m->tid) == cpu && !ACQUIRE(m->grips) && m->p == p;
    tenure = P_WANTED;
    if (!atomic_compare_exchange_strong(&m->tenure, &tenure, may ? P_GONE : P_KEPT) || !may)
        return false;
    enlist_locked(m);
    STORE(p->m, NULL);
    return true;
}

bool p_take_from_sleeper(struct p *p, struct m *m, nanos cpu) {
    lock(&without_p.lock);
    bool taken = p_take_from_sleeper_locked(p, m, cpu);
    unlock(&without_p.lock);
    return taken;
}

void m_go_without_p(struct m *m) {
    lock(&without_p.lock);
    m->tenure = P_GONE;
    enlist_locked(m);
    unlock(&without_p.lock);
    sysmon_wake_if_resting();
}

static struct probe read_counts(void) {
    struct rusage usage = {0};
    sys(SYS_getrusage, RUSAGE_THREAD, &usage);
    return (struct probe){.is_on = true,
                          .major_faults = usage.ru_majflt,
                          .minor_faults = usage.ru_minflt,
                          .sleeps = usage.ru_nvcsw};
}

COLD void m_probe_begin(struct m *m) {
    uint8_t wanted = PEEK(m->probes_wanted);
    if (wanted) STORE(m->probes_wanted, wanted - 1);
    m->probe = read_counts();
}

/* The kernel counts some faults that sleep as minor, such as those that a userfaultfd serves. */
COLD void m_probe_end(struct m *m, struct g *g) {
    struct probe before = m->probe, after = read_counts();
    long slow = after.major_faults - before.major_faults;
    if (!slow && !before.made_call)
        slow = MIN(after.minor_faults - before.minor_faults, after.sleeps - before.sleeps);
    m->probe.is_on = false;
    if (slow >= (m->preempt ? FAULTS_OF_BUSY_G : 1)) {
        g->runs_without_p = RUNS_WITHOUT_P;
        if (!PEEK(without_p.fault_found)) STORE(without_p.fault_found, true);
    } else if (g->runs_without_p) {
        g->runs_without_p--;
    }
}
