/* control SCENE: uses barrow.h. */
#include "observing.h"

static void do_without_barrow(void) {
    static const struct barrow_stats zeros;
    struct barrow_stats stats = {.gs = 7};
    become_threaded();
    errno = EDOM;
    CHECK_EQ(barrow_active(), 0);
    barrow_lock_os_thread();
    barrow_enter_syscall();
    barrow_exit_syscall();
    barrow_unlock_os_thread();
    CHECK_EQ(barrow_maxprocs(3), 0);
    CHECK_EQ(barrow_set_max_threads(50), 0);
    CHECK_EQ(barrow_stats(&stats, sizeof stats), 0);
    CHECK(!memcmp(&stats, &zeros, sizeof stats));
    CHECK_EQ(errno, EDOM);
    CHECK(dlerror() == NULL);
}

/* Programs configure themselves before they start threads. */
static void set_limits_first(void) {
    errno = EDOM;
    CHECK_EQ(barrow_maxprocs(3), 2);
    CHECK_EQ(barrow_set_max_threads(50), 10000);
    CHECK_EQ(barrow_active(), 1);
    CHECK_EQ(errno, EDOM);
    become_threaded();
    CHECK_EQ(barrow_maxprocs(0), 3);
    CHECK_EQ(barrow_set_max_threads(0), 50);
    CHECK_EQ(current_stats().maxprocs, 3);
    CHECK_EQ(current_stats().max_threads, 50);
}

static void print_maxprocs(void) {
    become_threaded();
    dprintf(STDOUT_FILENO, "%d ", barrow_maxprocs(0));
}

static atomic_bool stop;
static atomic_long laps[8];

static void *run_laps(void *index) {
    for (; !stop; laps[(long)index]++)
        if ((long)index % 2) sleep_ms(1);
    return NULL;
}

static void resize_under_load(void) {
    static const int counts[] = {1, 8, 3, 256, 1, 2};
    pthread_t runners[COUNT(laps)];
    START_ALL(runners, run_laps);
    int previous = barrow_maxprocs(0);
    for (int i = 0; i < COUNT(counts); previous = counts[i++]) {
        CHECK_EQ(barrow_maxprocs(counts[i]), previous);
        for (int runner = 0; runner < COUNT(laps); runner++) {
            long before = laps[runner];
            AWAIT(laps[runner] > before);
        }
    }
    CHECK_EQ(barrow_maxprocs(-1), previous);
    CHECK_EQ(barrow_maxprocs(0), previous);
    stop = true;
    JOIN_ALL(runners);
}

static _Atomic uintptr_t locked_thread;

static void *keep_off_locked_thread(void *unused) {
    for (; !stop; sleep_ms(1)) CHECK(kernel_thread_identity() != locked_thread);
    return unused;
}

static void *lock_twice(void *unused) {
    barrow_unlock_os_thread(); /* one too many does nothing */
    barrow_lock_os_thread();
    barrow_lock_os_thread();
    locked_thread = kernel_thread_identity();
    pthread_t others[CROWD];
    START_ALL(others, keep_off_locked_thread);
    for (int i = 0; i < 100; i++) {
        if (i == 50) barrow_unlock_os_thread();
        sleep_ms(1);
        CHECK_EQ(kernel_thread_identity(), locked_thread);
    }
    stop = true;
    JOIN_ALL(others);
    barrow_unlock_os_thread();
    return unused;
}

static sem_t unlocked;

static void *lock_briefly(void *unused) {
    barrow_lock_os_thread();
    barrow_unlock_os_thread();
    MUST(sem_post(&unlocked));
    for (;;) pause();
    return unused;
}

static void lock_threads(void) {
    JOIN(START(lock_twice, 0));
    MUST(sem_init(&unlocked, 0, 0));
    for (int i = 0; i < 100; i++) {
        START(lock_briefly, 0);
        MUST(sem_wait(&unlocked));
    }
    CHECK_BETWEEN(kernel_threads(), 1, 16);
}

static void *spin_as_a_call(void *unused) {
    barrow_exit_syscall(); /* one too many does nothing */
    barrow_enter_syscall();
    uintptr_t thread = kernel_thread_identity();
    SPIN_UNTIL(stop);
    CHECK_EQ(kernel_thread_identity(), thread);
    barrow_exit_syscall();
    return unused;
}

static void *end_in_a_call(void *unused) {
    barrow_enter_syscall();
    settle();
    return unused;
}

static void bracket_calls(void) {
    pthread_t spinners[3];
    START_ALL(spinners, spin_as_a_call);
    AWAIT(current_stats().blocked_threads >= 2); /* the last may keep a P that nobody wants */
    stop = true;
    JOIN_ALL(spinners);
    JOIN(START(end_in_a_call, 0));
    AWAIT(current_stats().blocked_threads == 0);
}

static void *sleep_as_a_call(void *unused) {
    barrow_enter_syscall();
    sleep_ms(20);
    barrow_exit_syscall();
    return unused;
}

static void limit_threads(void) {
    pthread_t sleepers[200];
    become_threaded();
    barrow_set_max_threads(20);
    START_ALL(sleepers, sleep_as_a_call);
    JOIN_ALL(sleepers);
    CHECK_BETWEEN(current_stats().peak_threads, 10, 20);
    CHECK_EQ(barrow_set_max_threads(100), 20);
    START_ALL(sleepers, sleep_as_a_call);
    JOIN_ALL(sleepers);
    CHECK_BETWEEN(current_stats().peak_threads, 21, 100);
}

/* Programs built with an older or a newer header pass other sizes. */
static void read_stats(void) {
    become_threaded();
    gather(10);
    AWAIT(current_stats().gs == 11);
    struct barrow_stats stats = current_stats();
    CHECK_EQ(stats.gs_started, 12);
    CHECK_BETWEEN(stats.peak_gs, 11, 12);
    CHECK_BETWEEN(stats.threads, 1, stats.peak_threads);
    CHECK(stats.traps + stats.patched > 0);

    stats.peak_gs = 777;
    CHECK_EQ(barrow_stats(&stats, sizeof stats.gs), 1);
    CHECK(stats.gs == 11 && stats.peak_gs == 777);
    struct barrow_stats larger[2] = {{0}, {.gs = 777}};
    CHECK_EQ(barrow_stats(larger, sizeof larger), 1);
    CHECK(larger[0].gs == 11 && larger[1].gs == 0);
    CHECK_EQ(barrow_stats(NULL, sizeof stats), 0);
}

static void *report_kernel_thread(void *unused UNUSED) { return (void *)kernel_thread_identity(); }

/* A daemon configures itself, and then forks. */
static void keep_across_fork(void) {
    barrow_maxprocs(3);
    barrow_set_max_threads(50);
    barrow_lock_os_thread();
    pid_t child = MUST(fork());
    if (child) {
        CHECK_EQ(reap(child), 0);
        return;
    }
    CHECK_EQ(barrow_maxprocs(1), 3);
    CHECK_EQ(barrow_set_max_threads(0), 50);
    uintptr_t thread = kernel_thread_identity();
    for (int i = 0; i < 20; i++) {
        CHECK((uintptr_t)JOIN(START(report_kernel_thread, 0)) != thread);
        CHECK_EQ(kernel_thread_identity(), thread);
    }
}

int main(int argc, char **argv) {
    static const struct named_scene scenes[] = {
        {"absent", do_without_barrow}, {"early", set_limits_first}, {"maxprocs", print_maxprocs},
        {"resize", resize_under_load}, {"lock", lock_threads},      {"bracket", bracket_calls},
        {"limit", limit_threads},      {"stats", read_stats},       {"fork", keep_across_fork}};
    CHECK_EQ(argc, 2);
    return play_scene(argv[1], scenes, COUNT(scenes));
}
