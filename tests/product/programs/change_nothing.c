/* A crowd of threads, each of which sets its kernel state to what it is already, fails to change
 * it, or changes it and puts it back. Then they all wait together. */
#include "scenes.h"
#include <sys/fsuid.h>
#include <sys/personality.h>

enum { THREADS = 200 };

static pthread_barrier_t everybody;
static pthread_mutex_t *shared;
static sem_t done;

static void *change_nothing(void *argument) {
    cpu_set_t all, one;
    MUST(sched_getaffinity(0, sizeof all, &all));
    CPU_ZERO(&one);
    CHECK_FAILS(sched_setaffinity(0, sizeof one, &one), EINVAL);
    CPU_SET(sched_getcpu(), &one);
    MUST(sched_setaffinity(0, sizeof one, &one));
    MUST(sched_setaffinity(0, sizeof all, &all));

    char attributes[56];
    MUST(syscall(SYS_sched_getattr, gettid(), attributes, sizeof attributes, 0));
    MUST(syscall(SYS_sched_setattr, 0, attributes, 0));
    MUST(setpriority(PRIO_PROCESS, gettid(), getpriority(PRIO_PROCESS, 0)));
    MUST(personality(personality(0xffffffff)));
    MUST(prctl(PR_SET_TIMERSLACK, 1000));
    MUST(prctl(PR_SET_KEEPCAPS, 0));
    MUST(syscall(SYS_setresuid, -1, geteuid(), -1));
    setfsuid(geteuid());
    CHECK(setns(-1, 0) < 0);

    CHECK_EQ(pthread_mutex_lock(shared), 0);
    CHECK_EQ(pthread_mutex_unlock(shared), 0);
    sem_post(&done);
    pthread_barrier_wait(&everybody);
    return argument;
}

int main(void) {
    pthread_t threads[THREADS];
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(shared = map(PAGE, PROT_READ | PROT_WRITE, MAP_SHARED), &attributes);
    pthread_barrier_init(&everybody, NULL, THREADS + 1);
    sem_init(&done, 0, 0);

    cpu_set_t all;
    MUST(sched_getaffinity(0, sizeof all, &all));
    for (int i = 0; i < THREADS; i++) {
        threads[i] = START(change_nothing, i);
        MUST(sem_wait(&done));
        CHECK_EQ(pthread_setaffinity_np(threads[i], sizeof all, &all), 0);
        CHECK_EQ(pthread_setschedparam(threads[i], sched_getscheduler(0), &(struct sched_param){0}),
                 0);
    }
    pthread_barrier_wait(&everybody);
    JOIN_ALL(threads);
    return passed();
}
