#include "runtime/core/cluster.h"

#include "runtime/base/options.h"

#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>

/* Timers that are due within this of each other share one wake-up. */
#define TIMER_SLACK (40 * MICROSECOND)

struct clusters clusters PER_PROCESS;

static void close_all(struct cluster *cluster) {
    struct hidden_fd *all[] = {&cluster->alarm, &cluster->kick, &cluster->epoll};
    for (size_t i = 0; i < COUNT_OF(all); i++)
        if (all[i]->open) hidden_fd_close(all[i]);
}

static bool open_all(struct cluster *cluster) {
    if (!hidden_fd_adopt(&cluster->epoll, sys(SYS_epoll_create1, EPOLL_CLOEXEC)) &&
        !hidden_fd_adopt(&cluster->kick, sys(SYS_eventfd2, 0, EFD_CLOEXEC | EFD_NONBLOCK)) &&
        !hidden_fd_adopt(&cluster->alarm, sys(SYS_timerfd_create, CLOCK_MONOTONIC, TFD_CLOEXEC)))
        return true;
    close_all(cluster);
    return false;
}

bool clusters_start(unsigned ps) {
    /* A perturbed schedule has small ones, so that a few Ps try the paths between clusters. */
    unsigned size = runtime.seed ? 2 : CLUSTER_SIZE;
    for (unsigned first = 0; first < ps && clusters.count < MOST_CLUSTERS; first += size) {
        struct cluster *cluster = &clusters.all[clusters.count];
        if (!open_all(cluster)) break;
        cluster->ps = (struct id_range){first, first + size};
        cluster->alarm_at = NEVER;
        clusters.count++;
    }
    if (!clusters.count) return false;
    clusters.all[clusters.count - 1].ps.end = ID_SET_SIZE;
    clusters.all[0].used = true;
    return true;
}

void clusters_stop(void) {
    FOR_EACH_CLUSTER (cluster) close_all(cluster);
    memset(&clusters, 0, sizeof clusters);
}

struct cluster *cluster_of_p(unsigned id) {
    struct cluster *cluster = clusters.all;
    while (cluster->ps.end <= id && cluster + 1 < clusters.all + clusters.count) cluster++;
    return cluster;
}

static APART void bring_alarm_forward(struct cluster *cluster, nanos when) {
    lock(&cluster->alarm_lock);
    if (when < PEEK(cluster->alarm_at)) {
        struct itimerspec setting = {.it_value = timespec_of(when)};
        hidden_fd_call(&cluster->alarm, SYS_timerfd_settime, TFD_TIMER_ABSTIME, (long)&setting);
        cluster->alarm_at = when;
    }
    unlock(&cluster->alarm_lock);
}

void cluster_set_alarm(struct cluster *cluster, nanos when) {
    when = nanos_add(when, TIMER_SLACK);
    if (when < cluster->alarm_at) bring_alarm_forward(cluster, when);
}

/* The caller looks at the timers next. Whoever saw the old setting had added its timer by then. */
void cluster_alarm_rang(struct cluster *cluster) {
    lock(&cluster->alarm_lock);
    cluster->alarm_at = NEVER;
    unlock(&cluster->alarm_lock);
}

/* The counter is never read: each write is an edge. */
void cluster_kick(struct cluster *cluster) {
    hidden_fd_write(&cluster->kick, &(uint64_t){1}, sizeof(uint64_t));
}

unsigned clusters_count_pollers(void) {
    unsigned count = 0;
    FOR_EACH_CLUSTER (cluster) count += cluster->pollers;
    return count;
}
