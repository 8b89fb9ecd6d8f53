/* Real-time signals queue with their values, lowest number first and in the order sent, while a
 * standard signal is kept once. A thread's own signals come before those of the process. */
#include "scenes.h"

enum { BURST = 200 };

static atomic_int next;

static void expect(int number, int value) {
    sigset_t all;
    siginfo_t info;
    sigfillset(&all);
    CHECK_EQ(sigtimedwait(&all, &info, &(struct timespec){0, 0}), number);
    CHECK_EQ(info.si_value.sival_int, value);
    CHECK(info.si_code == SI_QUEUE && info.si_pid == getpid() && info.si_uid == getuid());
}

static void to_thread(pthread_t thread, int number, int value) {
    CHECK_EQ(pthread_sigqueue(thread, number, (union sigval){value}), 0);
}

static void to_process(int number, int value) {
    MUST(sigqueue(getpid(), number, (union sigval){value}));
}

static HANDLER(take_next) { CHECK_EQ(info->si_value.sival_int, next++); }

static void *receive(void *argument UNUSED) {
    mask(SIG_UNBLOCK, SIGRTMAX);
    AWAIT(next == 2 * BURST);
    return NULL;
}

static void *collect(void *argument UNUSED) {
    to_process(SIGRTMIN + 1, 1);
    to_process(SIGRTMIN, 2);
    to_process(SIGRTMIN + 1, 3);
    to_process(SIGUSR1, 4);
    to_process(SIGUSR1, 5);
    to_thread(pthread_self(), SIGRTMAX, 6);
    to_thread(pthread_self(), SIGRTMAX, 7);
    to_thread(pthread_self(), SIGUSR1, 8);
    to_thread(pthread_self(), SIGUSR1, 9);
    expect(SIGUSR1, 8);
    expect(SIGRTMAX, 6);
    expect(SIGRTMAX, 7);
    expect(SIGUSR1, 4);
    expect(SIGRTMIN, 2);
    expect(SIGRTMIN + 1, 1);
    expect(SIGRTMIN + 1, 3);
    CHECK(!is_pending(SIGUSR1) && !is_pending(SIGRTMAX));
    to_thread(pthread_self(), SIGRTMIN, 10); /* ends with the thread */
    return NULL;
}

int main(void) {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    JOIN(START(collect, 0));
    CHECK(!is_pending(SIGRTMIN));

    handle(SIGRTMAX, take_next, 0);
    pthread_t receiver = START(receive, 0);
    for (int i = 0; i < BURST; i++) to_thread(receiver, SIGRTMAX, i);
    for (int i = 0; i < BURST; i++) to_process(SIGRTMAX, BURST + i);
    JOIN(receiver);

    MUST(setrlimit(RLIMIT_SIGPENDING, &(struct rlimit){0, 0}));
    CHECK_EQ(pthread_sigqueue(pthread_self(), SIGRTMIN, (union sigval){0}), EAGAIN);
    return passed();
}
