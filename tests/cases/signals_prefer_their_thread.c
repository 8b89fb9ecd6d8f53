/* SIGCHLD goes to the thread that started the child, and kill to the thread whose id it names.
 * Another process can aim a signal at the first thread. A descriptor's signal for one thread waits
 * while that thread blocks it, and one for the process still goes to the first. */
#include "scenes.h"
#include <sys/signalfd.h>

static atomic_int taker;
static int own[2], common[2];

static HANDLER(note) { taker = gettid(); }

static int next_taker(void) {
    AWAIT(taker);
    return atomic_exchange(&taker, 0);
}

/* pthread_create blocks every signal for a moment, and so does a recent glibc's fork. A signal that
 * came meanwhile could go to any thread. */
static atomic_bool creator_is_back;

static void run_thread(void *(*function)(void *)) {
    creator_is_back = false;
    pthread_t thread = START(function, 0);
    creator_is_back = true;
    JOIN(thread);
}

static void *have_children(void *unused) {
    int may_exit[2];
    MUST(pipe(may_exit));
    AWAIT(creator_is_back);
    for (int round = 0; round < 20; round++) {
        pid_t child = MUST(fork());
        if (!child) _exit(read(may_exit[0], &(char){0}, 1) != 1);
        put_byte(may_exit[1], 'x');
        CHECK_EQ(reap(child), 0);
        CHECK_EQ(atomic_exchange(&taker, 0), gettid());
    }
    MUST(kill(gettid(), SIGUSR1));
    CHECK_EQ(atomic_exchange(&taker, 0), gettid());
    return unused;
}

static void signal_on_input(int ends[2], int type, int id) {
    MUST(pipe(ends));
    MUST(fcntl(ends[0], F_SETOWN_EX, &(struct f_owner_ex){type, id}));
    MUST(fcntl(ends[0], F_SETFL, O_ASYNC));
}

static void *write_later(void *unused) {
    sleep_ms(10);
    put_byte(own[1], 'x');
    return unused;
}

/* Any thread that is running may take a signal that the kernel meant for another, so the writer
 * blocks it and the rest are asleep. */
static void *write_for_the_process(void *unused) {
    mask(SIG_BLOCK, SIGIO);
    AWAIT(creator_is_back);
    settle();
    put_byte(common[1], 'x');
    CHECK_EQ(next_taker(), getpid());
    return unused;
}

static void *own_a_pipe(void *unused) {
    sigset_t set = set_of(SIGIO);
    signal_on_input(own, F_OWNER_TID, gettid());
    JOIN(START(write_for_the_process, 0));

    mask(SIG_BLOCK, SIGIO);
    JOIN(START(write_later, 0));
    CHECK(is_pending(SIGIO) && !taker);
    mask(SIG_UNBLOCK, SIGIO);
    CHECK_EQ(atomic_exchange(&taker, 0), gettid());

    mask(SIG_BLOCK, SIGIO);
    pthread_t writer = START(write_later, 0);
    CHECK_EQ(sigwaitinfo(&set, NULL), SIGIO);
    JOIN(writer);
    writer = START(write_later, 0);
    struct signalfd_siginfo info;
    CHECK_EQ(read(MUST(signalfd(-1, &set, 0)), &info, sizeof info), sizeof info);
    JOIN(writer);
    CHECK_EQ(taker, 0);
    return unused;
}

static void be_signalled_from_outside(long unused UNUSED) {
    wander();
    pid_t parent = getpid();
    signal(SIGCHLD, SIG_IGN);
    if (!MUST(fork())) _exit(tgkill(parent, parent, SIGUSR1));
    CHECK_EQ(next_taker(), getpid());
}

int main(void) {
    handle(SIGUSR1, note, SA_RESTART);
    handle(SIGIO, note, SA_RESTART);
    CHECK_EQ(reap(start_child(be_signalled_from_outside, 0)), 0);
    handle(SIGCHLD, note, SA_RESTART);
    run_thread(have_children);
    signal_on_input(common, F_OWNER_PID, getpid());
    run_thread(own_a_pipe);
    return passed();
}
