/* watch_on_terminal EVENT COMMAND...: acts as a shell and its user. Runs COMMAND as the foreground
 * job of a new terminal, waits for its first line, and then sends SIGTERM (sigterm), types a
 * control key (ctrl-c, ctrl-z) or types Return (any other EVENT). A job that stops is continued
 * and given Return. Prints the first line and every wait status. */
#include "check.h"
#include <pty.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>

static pid_t start_foreground_job(int terminal, char **command) {
    pid_t job = MUST(fork());
    if (job) return job;

    MUST(setpgid(0, 0));
    signal(SIGTTOU, SIG_IGN);
    MUST(tcsetpgrp(terminal, getpid()));
    /* A test runner may have left these ignored. */
    const int numbers[] = {SIGINT, SIGTERM, SIGTSTP, SIGTTOU};
    for (int i = 0; i < COUNT(numbers); i++) signal(numbers[i], SIG_DFL);
    MUST(dup2(terminal, STDIN_FILENO));
    MUST(dup2(terminal, STDOUT_FILENO));
    return MUST(execv(command[0], command));
}

static void copy_first_line(int keyboard) {
    struct pollfd output = {.fd = keyboard, .events = POLLIN};
    CHECK_EQ(poll(&output, 1, PATIENCE_MS), 1);
    for (char c; (c = get_byte(keyboard)) != '\r';) putchar(c);
}

static void report_until_end(pid_t job, int keyboard) {
    int status;
    do {
        CHECK_EQ(waitpid(job, &status, WUNTRACED | WCONTINUED), job);
        if (WIFSTOPPED(status)) {
            printf("; stopped by %s", sigabbrev_np(WSTOPSIG(status)));
            MUST(kill(-job, SIGCONT));
        } else if (WIFCONTINUED(status)) {
            printf("; continued");
            put_byte(keyboard, '\n');
        } else if (WIFSIGNALED(status)) {
            printf("; killed by %s", sigabbrev_np(WTERMSIG(status)));
        } else {
            printf("; exited with %d", WEXITSTATUS(status));
        }
    } while (!WIFEXITED(status) && !WIFSIGNALED(status));
    printf("; status %#x\n", status);
}

static void act_as_shell(const char *event, char **command) {
    int keyboard, terminal;
    MUST(setsid());
    MUST(openpty(&keyboard, &terminal, NULL, NULL, NULL));
    MUST(fcntl(keyboard, F_SETFD, FD_CLOEXEC));
    MUST(ioctl(terminal, TIOCSCTTY, 0));

    pid_t job = start_foreground_job(terminal, command);
    copy_first_line(keyboard);
    if (!strcmp(event, "sigterm")) {
        MUST(kill(job, SIGTERM));
    } else if (!strcmp(event, "ctrl-c")) {
        put_byte(keyboard, CTRL('c'));
    } else if (!strcmp(event, "ctrl-z")) {
        put_byte(keyboard, CTRL('z'));
    } else {
        put_byte(keyboard, '\n');
    }
    report_until_end(job, keyboard);
    signal(SIGHUP, SIG_IGN); /* closing the terminal hangs up on us */
}

int main(int argc, char **argv) {
    CHECK(argc > 2);
    /* Only a process that leads no group can start a session. */
    pid_t shell = MUST(fork());
    if (shell) return reap(shell);
    MUST(prctl(PR_SET_PDEATHSIG, SIGKILL));
    act_as_shell(argv[1], &argv[2]);
}
