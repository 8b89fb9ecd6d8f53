/* A real-time waiter's priority passes through a thread that itself waits for an inheriting mutex,
 * and is taken back when the waiter gives up or is served. */
#include "scenes.h"

enum { URGENT = 5 };

static pthread_mutex_t outer, inner;
static atomic_int holds_outer;

static void *hold_outer_and_want_inner(void *unused) {
    CHECK_EQ(pthread_mutex_lock(&outer), 0);
    holds_outer++;
    CHECK_EQ(pthread_mutex_lock(&inner), 0);
    AWAIT(effective_priority() == URGENT);
    CHECK_EQ(pthread_mutex_unlock(&inner), 0);
    CHECK_EQ(pthread_mutex_unlock(&outer), 0);
    CHECK_EQ(effective_priority(), 0);
    return unused;
}

static void *want_outer(void *gives_up) {
    if (pthread_setschedparam(pthread_self(), SCHED_FIFO, &(struct sched_param){URGENT}))
        skip("no SCHED_FIFO");
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_sec += gives_up ? 1 : 1000;
    CHECK_EQ(pthread_mutex_timedlock(&outer, &until), gives_up ? ETIMEDOUT : 0);
    if (!gives_up) CHECK_EQ(pthread_mutex_unlock(&outer), 0);
    return NULL;
}

static void *hold_inner(void *unused) {
    CHECK_EQ(pthread_mutex_lock(&inner), 0);
    pthread_t middle = START(hold_outer_and_want_inner, 0);
    AWAIT(holds_outer);
    JOIN(START(want_outer, 1));
    CHECK_EQ(effective_priority(), 0);

    pthread_t urgent = START(want_outer, 0);
    AWAIT(effective_priority() == URGENT);
    CHECK_EQ(sched_getscheduler(0), SCHED_OTHER);
    CHECK_EQ(pthread_mutex_unlock(&inner), 0);
    CHECK_EQ(effective_priority(), 0);
    JOIN(middle);
    JOIN(urgent);
    return unused;
}

int main(void) {
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_INHERIT);
    CHECK_EQ(pthread_mutex_init(&outer, &attributes), 0);
    CHECK_EQ(pthread_mutex_init(&inner, &attributes), 0);
    JOIN(START(hold_inner, 0));
    return passed();
}
