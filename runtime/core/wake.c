#include "runtime/core/wake.h"

#include "runtime/core/p.h"

_Alignas(CACHE_LINE) struct wakers wakers PER_PROCESS;

void sysmon_wake(void) {
    if (ms.sysmon) sys(SYS_tgkill, runtime.pid, ms.sysmon->tid, SYSMON_SIGNAL);
}

void sysmon_wake_if_resting(void) {
    if (wakers.sysmon_resting && atomic_exchange(&wakers.sysmon_resting, false)) sysmon_wake();
}

void sysmon_request_m(void) {
    wakers.sysmon_wants_m = true;
    sysmon_wake();
}

static bool wake_sleeper(void) {
    if (!sched.idle_m_count) return false;
    lock(&sched.lock);
    struct m *m = OWNER(list_pop(&sched.idle_ms), struct m, idle_link);
    if (m) {
        m->idle = false;
        m->starting = true;
        sched.starting++;
        sched.idle_m_count--;
    }
    unlock(&sched.lock);
    if (m) m_wake(m, NULL);
    return m;
}

/* Counting those on their way keeps a slow start from causing more starts. An M leaves that count,
 * or the pollers', before it takes a P, so the Ps are counted first. */
static int count_unserved(void) {
    int wanting = (int)id_set_count(&sched.wanting, ALL_IDS);
    return wanting - (int)sched.starting;
}

int ms_lacking(void) {
    int unserved = count_unserved();
    return unserved > 0 ? unserved - (int)clusters_count_pollers() : 0;
}

static struct cluster *cluster_to_kick(struct cluster *near) {
    if (near->pollers) return near;
    FOR_EACH_CLUSTER (cluster)
        if (cluster->pollers > near->pollers) near = cluster;
    return near->pollers ? near : NULL;
}

void m_summon_for_p(struct cluster *near) {
    if (count_unserved() <= 0 || wake_sleeper()) return;
    struct cluster *polled = cluster_to_kick(near);
    if (polled) cluster_kick(polled);
    /* A poller that came after the choice looks at `wanting` by itself. */
    if (ms_lacking() <= 0 || (m_is_clean(m_self()) && m_create(NULL))) return;
    if (m_self() != ms.sysmon) sysmon_wake();
}

void ms_summon_for_ps(void) {
    for (int left = count_unserved(); left > 0; left--) m_summon_for_p(clusters.all);
}

struct cluster *cluster_without_poller(void) {
    FOR_EACH_CLUSTER (cluster)
        if (cluster->used && !cluster->pollers) return cluster;
    return NULL;
}

/* A spinner or a new M will poll, or call for another when it finds work. Where no M can be had,
 * sysmon polls. */
void m_summon_poller(void) {
    if (!ps_have_idle() || sched.starting || sched.spinning || !cluster_without_poller()) return;
    if (wake_sleeper() || PEEK(ms.granted)) return;
    if (m_is_clean(m_self()))
        m_create(NULL);
    else
        sysmon_wake();
}
