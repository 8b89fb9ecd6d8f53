/* The thread that alone accepts a signal has run its handler before it learns of anything that came
 * after the signal: be it a later thread, or the first one woken by another. No signal of a
 * thread's timer follows the call that disarms it. */
#include "scenes.h"

enum { ROUNDS = 300 };

static int ends[2];
static atomic_int handled, late;
static atomic_bool armed;
static sem_t asked, answered;

static HANDLER(count) { handled++; }
static HANDLER(note_if_late) { late += !armed; }

static void have_signal_sent(void) {
    put_byte(ends[0], 'q');
    get_byte(ends[0]);
}

static void *take_alone(void *unused) {
    mask(SIG_UNBLOCK, SIGUSR1);
    for (int round = 0, before = handled; round < ROUNDS; round++) {
        have_signal_sent();
        CHECK_EQ(handled, before + round + 1);
    }
    return unused;
}

static void *relay(void *unused) {
    for (int round = 0; round < ROUNDS; round++) {
        MUST(sem_wait(&asked));
        have_signal_sent();
        sem_post(&answered);
    }
    return unused;
}

static void *disarm_in_time(void *unused) {
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGUSR2};
    event._sigev_un._tid = gettid();
    for (int round = 0; round < 100; round++) {
        timer_t timer;
        MUST(timer_create(CLOCK_MONOTONIC, &event, &timer));
        armed = true;
        MUST(timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 200000}, NULL));
        for (double end = now_ms() + 0.17 + round * 0.001; now_ms() < end;) continue;
        MUST(round % 2 ? timer_delete(timer)
                       : timer_settime(timer, 0, &(struct itimerspec){0}, NULL));
        armed = false;
        usleep(300);
    }
    return unused;
}

int main(void) {
    MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
    pid_t parent = getpid(), child = MUST(fork());
    if (!child) {
        close(ends[0]);
        for (char byte; read(ends[1], &byte, 1) == 1; put_byte(ends[1], 'a')) kill(parent, SIGUSR1);
        _exit(0);
    }
    mask(SIG_BLOCK, SIGUSR1);
    become_threaded();
    handle(SIGUSR1, count, SA_RESTART);
    JOIN(START(take_alone, 0));
    JOIN(START(take_alone, 0));

    pthread_t other = START(relay, 0);
    mask(SIG_UNBLOCK, SIGUSR1);
    for (int round = 1; round <= ROUNDS; round++) {
        sem_post(&asked);
        while (sem_wait(&answered) != 0) continue;
        CHECK_EQ(handled, 2 * ROUNDS + round);
    }
    JOIN(other);
    close(ends[0]);
    CHECK_EQ(reap(child), 0);

    handle(SIGUSR2, note_if_late, SA_RESTART);
    JOIN(START(disarm_in_time, 0));
    CHECK_EQ(late, 0);
    return passed();
}
