/* What the first thread had while it was alone stays its own once others have started: queued
 * signals, its CPU time, a scheduling flag, and a timer on its clock. */
#include "scenes.h"
#include <sched.h>
#include <sys/signalfd.h>

enum { QUEUED = 100 };

static atomic_int taker;

static HANDLER(note) { taker = gettid(); }

static void move_about(void) { dismiss(gather(NULL)); }

static long nothing_is_pending(long unused UNUSED) { return !is_pending(SIGRTMIN); }

static void keep_queued_signals(void) {
    sigset_t set = set_of(SIGRTMIN);
    siginfo_t info;
    mask(SIG_BLOCK, SIGRTMIN);
    int file = MUST(signalfd(-1, &set, 0));
    for (int i = 0; i < QUEUED; i++) pthread_sigqueue(pthread_self(), SIGRTMIN, (union sigval){i});
    CHECK(finish(begin(nothing_is_pending, 0)));
    for (int i = 0; i < QUEUED; i++) {
        CHECK_EQ(sigwaitinfo(&set, &info), SIGRTMIN);
        CHECK_EQ(info.si_value.sival_int, i);
    }
    raise(SIGRTMIN);
    struct signalfd_siginfo read_info;
    CHECK_EQ(read(file, &read_info, sizeof read_info), sizeof read_info);
}

static void keep_cpu_time(void) {
    SPIN_UNTIL(clock_ms(CLOCK_THREAD_CPUTIME_ID) > 10);
    move_about();
    CHECK(clock_ms(CLOCK_THREAD_CPUTIME_ID) > 10);
}

static long policy_of(long tid) { return sched_getscheduler((pid_t)tid); }

static void keep_scheduling_flag(void) {
    MUST(sched_setscheduler(0, SCHED_OTHER | SCHED_RESET_ON_FORK, &(struct sched_param){0}));
    move_about();
    CHECK_EQ(policy_of(0), SCHED_OTHER | SCHED_RESET_ON_FORK);
    CHECK_EQ(finish(begin(policy_of, 0)), SCHED_OTHER);
}

static void keep_cpu_timer(void) {
    timer_t timer;
    handle(SIGALRM, note, 0);
    MUST(timer_create(CLOCK_THREAD_CPUTIME_ID, NULL, &timer));
    move_about();
    MUST(timer_settime(timer, 0, &(struct itimerspec){.it_value = span(5)}, NULL));
    SPIN_UNTIL(taker);
}

int main(void) {
    void (*checks[])(void) = {keep_queued_signals, keep_cpu_time, keep_scheduling_flag,
                              keep_cpu_timer};
    for (int i = 0; i < COUNT(checks); i++) {
        pid_t child = MUST(fork());
        if (!child) checks[i](), _exit(0);
        CHECK_EQ(reap(child), 0);
    }
    return passed();
}
