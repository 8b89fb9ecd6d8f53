/* A signal interrupts the call that has waited longest, and a handler never yields. */
#include "yielding.h"
#include <setjmp.h>
#include <sys/time.h>

static int ends[2];
static volatile sig_atomic_t handled;

static HANDLER(count) { handled++; }

static void alarm_in(long ms, bool repeats) {
    struct timeval time = {0, ms * 1000};
    MUST(setitimer(ITIMER_REAL, &(struct itimerval){repeats ? time : (struct timeval){0}, time},
                   NULL));
}

static void read_interrupted(long fd) {
    char byte;
    CHECK_FAILS(read(fd, &byte, 1), EINTR);
    write_x(ends[1]);
}

static void oldest_call_is_interrupted(void) {
    socket_pair(ends);
    handle(SIGALRM, count, 0);
    spawn(read_interrupted, ends[0]);
    spawn(read_x, ends[0]);
    spawn(sleep_fully, 100);
    run_round();
    alarm_in(20, false);
    run_to_end();
}

static void read_restarts(void) {
    socket_pair(ends);
    handle(SIGALRM, count, SA_RESTART);
    spawn(read_x, ends[0]);
    alarm_in(5, true);
    REPEAT_UNTIL(handled >= 3, run_round());
    write_x(ends[1]);
    run_to_end();
}

static void sleep_interrupted(long seconds) {
    struct timespec left = {seconds, 0};
    CHECK_FAILS(nanosleep(&left, &left), EINTR);
    CHECK_BETWEEN(left.tv_sec, 1, seconds - 1);
}

static void sleep_reports_time_left(void) {
    handle(SIGALRM, count, SA_RESTART);
    spawn(sleep_interrupted, 100);
    run_round();
    alarm_in(20, false);
    run_to_end();
}

static void poll_with_open_mask(long unused UNUSED) {
    sigset_t none;
    sigemptyset(&none);
    CHECK_FAILS(ppoll(NULL, 0, NULL, &none), EINTR);
    CHECK(handled && is_blocked(SIGALRM));
}

static void calls_own_mask_applies(void) {
    handle(SIGALRM, count, 0);
    mask(SIG_BLOCK, SIGALRM);
    spawn(poll_with_open_mask, 0);
    run_round();
    alarm_in(20, false);
    run_to_end();
}

static HANDLER(sleep_in_handler) {
    long before = rounds_run;
    sleep_fully(2);
    CHECK_EQ(rounds_run, before);
}

static sigjmp_buf way_out;

static HANDLER(jump_out) { siglongjmp(way_out, 1); }

static void raise_then_read(long fd) {
    raise(SIGUSR1);
    if (!sigsetjmp(way_out, 1)) raise(SIGUSR2);
    read_x(fd);
}

static void handlers_block_and_jump(void) {
    socket_pair(ends);
    handle(SIGUSR1, sleep_in_handler, SA_NODEFER);
    handle(SIGUSR2, jump_out, 0);
    spawn(read_x, ends[0]);
    spawn(raise_then_read, ends[0]);
    spawn(write_x_later, ends[1]);
    spawn(write_x_later, ends[1]);
    run_to_end();
}

static HANDLER(preempt) { yield(); }

static void be_preempted(long ms) {
    raise(SIGUSR1);
    sleep_fully(ms);
}

static void handler_switches_contexts(void) {
    handle(SIGUSR1, preempt, 0);
    spawn(sleep_fully, 20);
    spawn(be_preempted, 5);
    run_to_end();
}

static void plain_handler(int number UNUSED) { handled++; }

static void program_sees_its_own_handlers(void) {
    struct sigaction old;
    spawn(sleep_fully, 1);
    CHECK(signal(SIGUSR1, plain_handler) == SIG_DFL);
    MUST(sigaction(SIGUSR1, NULL, &old));
    CHECK(old.sa_handler == plain_handler);
    CHECK(sysv_signal(SIGUSR1, plain_handler) == plain_handler);
    raise(SIGUSR1);
    CHECK(handled == 1 && signal(SIGUSR1, SIG_IGN) == SIG_DFL);
    CHECK(signal(SIGKILL, plain_handler) == SIG_ERR && signal(NSIG, plain_handler) == SIG_ERR);
    run_to_end();
}

MAIN_OF_SCENES(SCENE(oldest_call_is_interrupted), SCENE(read_restarts),
               SCENE(sleep_reports_time_left), SCENE(calls_own_mask_applies),
               SCENE(handlers_block_and_jump), SCENE(handler_switches_contexts),
               SCENE(program_sees_its_own_handlers))
