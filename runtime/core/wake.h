/* Getting hold of an M: for a P that has work, for a cluster that nobody polls, and sysmon. */
#pragma once
#include "runtime/core/cluster.h"

extern struct wakers {
    _Atomic bool sysmon_resting; /* it wakes only once a second, since the process is idle */
    _Atomic bool sysmon_wants_m;
} wakers;

/* Safe in a signal handler. */
void sysmon_wake(void);

/* A P has stopped being idle, or there is something else to watch. */
void sysmon_wake_if_resting(void);

/* Asks for one more sleeping M, on behalf of an M that may not make it. */
void sysmon_request_m(void);

/* A P of that cluster has been added to sched.wanting. Every M looks there before it sleeps, so a P
 * for which none can be made now is served by the next to come free. */
void m_summon_for_p(struct cluster *near);

/* The same for each P that is there. */
void ms_summon_for_ps(void);

/* How many more Ps want an M than there are Ms on their way or able to come. */
int ms_lacking(void);

/* A cluster that is in use and has no poller, or NULL. */
struct cluster *cluster_without_poller(void);

/* Calls an M for such a cluster if a P is idle, so that an event or a timer finds that P at once.
 */
void m_summon_poller(void);
