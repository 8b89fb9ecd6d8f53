/* On one processor, a real-time thread that computes keeps every lesser thread from running. A more
 * urgent one still wakes from a sleep and from a read, and gets an inheriting mutex from an
 * ordinary thread, while the first computes. */
#include "check.h"

#include <sys/timerfd.h>

static pthread_mutex_t mutex;
static sem_t may_compute;
static atomic_bool held, computes, wanted, served;

static void become_urgent(int priority) {
    if (pthread_setschedparam(pthread_self(), SCHED_FIFO, &(struct sched_param){priority}))
        skip("no SCHED_FIFO");
}

static void *hold(void *unused) {
    CHECK_EQ(pthread_mutex_lock(&mutex), 0);
    held = true;
    SPIN_UNTIL(wanted);
    CHECK_EQ(pthread_mutex_unlock(&mutex), 0);
    return unused;
}

/* It stops before the kernel's throttling of real-time threads would let the others run. */
static void *compute(void *unused) {
    become_urgent(10);
    while (sem_wait(&may_compute)) continue;
    computes = true;
    for (double end = now_ms() + 800; !served && now_ms() < end;) continue;
    computes = false;
    return unused;
}

static void *be_served(void *unused) {
    become_urgent(50);
    int timer = MUST(timerfd_create(CLOCK_MONOTONIC, 0));
    uint64_t count;
    sleep_ms(50);
    MUST(sem_post(&may_compute));
    AWAIT(computes);
    MUST(timerfd_settime(timer, 0, &(struct itimerspec){.it_value = {0, 1000000}}, NULL));
    MUST(read(timer, &count, sizeof count));
    CHECK(computes);
    wanted = true;
    CHECK_EQ(pthread_mutex_lock(&mutex), 0);
    CHECK(computes);
    served = true;
    CHECK_EQ(pthread_mutex_unlock(&mutex), 0);
    return unused;
}

int main(void) {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(MUST(sched_getcpu()), &one);
    MUST(sched_setaffinity(0, sizeof one, &one));
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_INHERIT);
    CHECK_EQ(pthread_mutex_init(&mutex, &attributes), 0);
    pthread_t holder = START(hold, 0);
    AWAIT(held);
    pthread_t busy = START(compute, 0);
    JOIN(START(be_served, 0));
    JOIN(busy);
    JOIN(holder);
    return passed();
}
