/* SA_RESETHAND, SA_NODEFER, sa_mask, SA_NOCLDWAIT and SA_NOCLDSTOP do what they say, sigaction
 * reports what was installed, and ignoring a signal discards it from every thread's pending set. */
#include "scenes.h"

static volatile int calls, depth, deepest, child_code;
static int ends[2];

static HANDLER(recurse) {
    if (++depth > deepest) deepest = depth;
    if (++calls < 3) raise(number);
    depth--;
}

static HANDLER(masked) { calls = is_blocked(SIGUSR1) + is_blocked(SIGHUP) + is_blocked(SIGKILL); }
static HANDLER(note_child) { child_code = info->si_code; }
static void stop_self(long unused UNUSED) { raise(SIGSTOP); }

static long hold_pending(long number) {
    mask(SIG_BLOCK, number);
    raise(number);
    put_byte(ends[1], 'p');
    get_byte(ends[1]);
    return is_pending(number);
}

int main(void) {
    struct sigaction seen, action = {.sa_sigaction = masked, .sa_mask = set_of(SIGHUP)};
    become_threaded();
    for (int nested = 0; nested < 2; nested++) {
        calls = deepest = 0;
        handle(SIGUSR1, recurse, nested ? SA_NODEFER : 0);
        raise(SIGUSR1);
        CHECK_EQ(calls, 3);
        CHECK_EQ(deepest, nested ? 3 : 1);
    }

    action.sa_flags = SA_SIGINFO | SA_RESETHAND;
    sigaddset(&action.sa_mask, SIGKILL);
    MUST(sigaction(SIGUSR1, &action, NULL));
    MUST(sigaction(SIGUSR1, NULL, &seen));
    CHECK(seen.sa_sigaction == masked && !(seen.sa_flags & (SA_ONSTACK | SA_RESTART | SA_NODEFER)));
    CHECK(sigismember(&seen.sa_mask, SIGHUP) && !sigismember(&seen.sa_mask, SIGKILL));
    kill(getpid(), SIGUSR1);
    CHECK_EQ(calls, 2);
    MUST(sigaction(SIGUSR1, NULL, &seen));
    CHECK(seen.sa_handler == SIG_DFL && !is_blocked(SIGHUP));
    CHECK_FAILS(sigaction(SIGKILL, &action, NULL), EINVAL);
    CHECK_FAILS(sigaction(SIGSTOP, &action, NULL), EINVAL);
    CHECK_FAILS(syscall(SYS_rt_sigaction, 65, NULL, &seen, 8), EINVAL);
    CHECK_FAILS(syscall(SYS_rt_sigprocmask, SIG_BLOCK, NULL, &seen.sa_mask, 16), EINVAL);
    CHECK_FAILS(syscall(SYS_rt_sigprocmask, 7, &seen.sa_mask, NULL, 8), EINVAL);

    MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
    struct errand *holder = begin(hold_pending, SIGUSR2);
    get_byte(ends[0]);
    signal(SIGUSR2, SIG_IGN);
    put_byte(ends[0], 'i');
    CHECK_EQ(finish(holder), false);

    handle(SIGCHLD, note_child, SA_NOCLDWAIT | SA_NOCLDSTOP | SA_RESTART);
    pid_t child = start_child(stop_self, 0);
    CHECK_EQ(waitpid(child, NULL, WUNTRACED), child);
    sleep_ms(20);
    CHECK_EQ(child_code, 0);
    kill(child, SIGCONT);
    CHECK_FAILS(wait(NULL), ECHILD);
    AWAIT(child_code == CLD_EXITED);
    return passed();
}
