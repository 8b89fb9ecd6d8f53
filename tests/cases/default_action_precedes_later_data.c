/* A process that is killed or stopped by a signal's default action never acts on data that was sent
 * after the signal, whichever thread would read it. A mask that defers the action still does. */
#include "scenes.h"

static int requests[2], answers[2];

static void *echo(void *unused) {
    for (char byte; read(requests[0], &byte, 1) == 1;) put_byte(answers[1], byte);
    return unused;
}

static void echo_in_first(long unused UNUSED) { echo(NULL); }
static void echo_in_other(long unused UNUSED) { JOIN(START(echo, 0)); }

static void *accept_and_echo(void *unused) {
    mask(SIG_UNBLOCK, SIGTERM);
    return echo(unused);
}

static void only_other_accepts(long unused UNUSED) {
    mask(SIG_BLOCK, SIGTERM);
    JOIN(START(accept_and_echo, 0));
}

static HANDLER(outlast_signal) {
    put_byte(answers[1], 'h');
    get_byte(requests[0]);
    _exit(is_pending(SIGTERM) ? 5 : 6);
}

static void defer_in_handler(long unused UNUSED) {
    struct sigaction action = {.sa_sigaction = outlast_signal, .sa_flags = SA_SIGINFO};
    sigfillset(&action.sa_mask);
    MUST(sigaction(SIGUSR1, &action, NULL));
    put_byte(answers[1], get_byte(requests[0]));
    raise(SIGUSR1);
}

static pid_t start_echo(void (*function)(long)) {
    MUST(pipe(requests));
    MUST(pipe(answers));
    pid_t child = start_child(function, 0);
    close(answers[1]);
    sleep_ms(2);
    put_byte(requests[1], 'a');
    CHECK_EQ(get_byte(answers[0]), 'a');
    return child;
}

/* The kernel passes over a thread that has yet to take another signal, such as barrow's trap. */
static bool is_asleep(pid_t child) {
    char path[64], text[1024];
    snprintf(path, sizeof path, "/proc/%d/stat", child);
    return strstr(read_file(path, text, sizeof text), ") S ");
}

static int end_echo(pid_t child) {
    AWAIT(is_asleep(child));
    MUST(kill(child, SIGTERM));
    put_byte(requests[1], 'b');
    CHECK_EQ(read(answers[0], &(char){0}, 1), 0);
    close(answers[0]);
    close(requests[0]);
    close(requests[1]);
    return reap(child);
}

int main(void) {
    become_threaded();
    for (int round = 0; round < 8; round++) {
        CHECK_EQ(end_echo(start_echo(echo_in_first)), -SIGTERM);
        CHECK_EQ(end_echo(start_echo(echo_in_other)), -SIGTERM);
        CHECK_EQ(end_echo(start_echo(only_other_accepts)), -SIGTERM);
    }
    pid_t child = start_echo(defer_in_handler);
    CHECK_EQ(get_byte(answers[0]), 'h');
    CHECK_EQ(end_echo(child), 5);
    return passed();
}
