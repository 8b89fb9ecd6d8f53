/* A cluster: a few Ps that share an epoll instance, and an alarm for their timers. Idle Ms sleep in
 * that instance, so whichever is left there hears the alarm, and none has a timeout to pass on. */
#pragma once
#include "runtime/base/hidden_fd.h"
#include "runtime/base/id_set.h"
#include "runtime/base/timer.h"

enum { CLUSTER_SIZE = 8, MOST_CLUSTERS = ID_SET_SIZE / CLUSTER_SIZE };

/* A timer this near has the alarm set at once. sysmon comes round in time for any other. */
#define TIMER_HORIZON (20 * MILLISECOND)

struct cluster {
    _Alignas(CACHE_LINE) struct id_range ps; /* the last cluster has all that may be added */
    _Atomic bool used;                       /* it may have descriptors or timers to wait for */
    _Atomic bool poll_is_due;                /* sysmon asks its Ps to poll between two Gs */
    _Atomic nanos alarm_at;                  /* NEVER unless set; changes under alarm_lock */
    struct hidden_fd epoll, kick, alarm;

    _Alignas(CACHE_LINE) _Atomic uint32_t pollers; /* Ms asleep in `epoll` */
    _Atomic nanos last_polled;
    struct lock alarm_lock;
};

extern struct clusters {
    unsigned count; /* fixed at the start, since barrow opens no descriptor later */
    struct cluster all[MOST_CLUSTERS];
} clusters;

#define FOR_EACH_CLUSTER(name)                                                                     \
    for (struct cluster *name = clusters.all; name < clusters.all + clusters.count; (name)++)

/* Opens as many as those Ps need and descriptors allow. False if that is none. */
bool clusters_start(unsigned ps);
void clusters_stop(void);

struct cluster *cluster_of_p(unsigned id);

/* Makes sure that the alarm rings by then, or as little later as the kernel's timers do. */
void cluster_set_alarm(struct cluster *cluster, nanos when);
void cluster_alarm_rang(struct cluster *cluster);

/* Wakes one of its pollers. */
void cluster_kick(struct cluster *cluster);

unsigned clusters_count_pollers(void);
