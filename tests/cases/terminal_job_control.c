/* A thread of a background job that reads or configures its terminal stops the process, unless that
 * thread blocks the signal: then a read fails and a change succeeds. Ctrl-Z and Ctrl-C stop and
 * kill a foreground job. */
#include "scenes.h"
#include <termios.h>

static int master, terminal, ready[2];

static long use_terminal(long number) {
    struct termios modes;
    MUST(tcgetattr(terminal, &modes));
    return number == SIGTTIN ? read_one(terminal) : tcsetattr(terminal, TCSANOW, &modes);
}

static long use_blocked_then_not(long number) {
    CHECK_EQ(OUTCOME(use_terminal(number)), number == SIGTTIN ? -EIO : 0);
    put_byte(ready[1], 'r');
    mask(SIG_UNBLOCK, number);
    return use_terminal(number);
}

static void job(long number) {
    MUST(setpgid(0, 0));
    mask(SIG_BLOCK, number);
    CHECK_EQ(finish(begin(use_blocked_then_not, number)), number == SIGTTIN ? '\n' : 0);
    put_byte(ready[1], 'f');
    pause_for_ever(NULL);
}

static void check_stopped(pid_t child, int number) {
    int status;
    CHECK_EQ(waitpid(child, &status, WUNTRACED), child);
    CHECK(WIFSTOPPED(status));
    CHECK_EQ(WSTOPSIG(status), number);
}

static void shell(long number) {
    int defaults[] = {SIGINT, SIGTSTP, SIGTTIN, SIGTTOU};
    for (int i = 0; i < COUNT(defaults); i++) signal(defaults[i], SIG_DFL);
    MUST(setsid());
    terminal = MUST(open(ptsname(master), O_RDWR));
    MUST(pipe(ready));
    pid_t child = start_child(job, number);
    close(ready[1]);
    get_byte(ready[0]);
    check_stopped(child, number);
    MUST(tcsetpgrp(terminal, child));
    MUST(kill(child, SIGCONT));
    put_byte(master, '\n');
    get_byte(ready[0]);
    put_byte(master, CSUSP);
    check_stopped(child, SIGTSTP);
    MUST(kill(child, SIGCONT));
    put_byte(master, CINTR);
    CHECK_EQ(reap(child), -SIGINT);
}

int main(void) {
    become_threaded();
    for (int number = SIGTTIN; number <= SIGTTOU; number++) {
        if ((master = posix_openpt(O_RDWR | O_NOCTTY)) < 0) skip("no pseudo-terminals");
        MUST(unlockpt(master));
        CHECK_EQ(reap(start_child(shell, number)), 0);
    }
    return passed();
}
