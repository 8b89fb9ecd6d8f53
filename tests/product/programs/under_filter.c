/* under_filter WHEN VERDICT CALL...: does a little of what servers do, under a seccomp filter that
 * gives VERDICT (kill, trap or refuse) to the calls of those numbers. WHEN it is installed:
 *
 *   exec     before the program starts        all   once it has threads, on all of them
 *   first    before its first thread          own   once it has threads, on the first only
 *   raw      likewise, but without libc
 *
 * under_filter run COMMAND...: runs COMMAND under a filter that allows everything. */
#include "check.h"
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/select.h>

static int pipe_ends[2], socket_ends[2];
static atomic_int signals;

static HANDLER(count_signal) { signals++; }

static void install(const char *when, const char *verdict, char **calls) {
    uint32_t action = !strcmp(verdict, "kill")   ? SECCOMP_RET_KILL_PROCESS
                      : !strcmp(verdict, "trap") ? SECCOMP_RET_TRAP
                                                 : SECCOMP_RET_ERRNO | EPERM;
    static struct sock_filter steps[1024] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr))};
    struct sock_fprog program = {1, steps};
    for (; *calls; calls++) {
        steps[program.len++] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K,
                                                            strtoul(*calls, NULL, 10), 0, 1);
        steps[program.len++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, action);
    }
    steps[program.len++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
    MUST(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
    if (!strcmp(when, "raw")) {
        long result = SYS_seccomp;
        __asm__ volatile("syscall"
                         : "+a"(result)
                         : "D"((long)SECCOMP_SET_MODE_FILTER), "S"(0L), "d"(&program)
                         : "rcx", "r11", "memory");
        CHECK_EQ(result, 0);
    } else if (!strcmp(when, "all")) {
        MUST(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, &program));
    } else {
        MUST(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program));
    }
}

static void *wait_in_each_way(void *unused) {
    int fd = pipe_ends[0], epoll = MUST(epoll_create1(0));
    CHECK_EQ(get_byte(fd), 'a');
    put_byte(socket_ends[1], 'b');
    CHECK_EQ(poll(&(struct pollfd){fd, POLLIN, 0}, 1, PATIENCE_MS), 1);
    fd_set readable = {0};
    FD_SET(fd, &readable);
    CHECK_EQ(select(fd + 1, &readable, NULL, NULL, NULL), 1);
    MUST(epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &(struct epoll_event){.events = EPOLLIN}));
    CHECK_EQ(epoll_wait(epoll, &(struct epoll_event){0}, 1, PATIENCE_MS), 1);
    CHECK_EQ(pthread_kill(pthread_self(), SIGUSR1), 0);
    MUST(setpriority(PRIO_PROCESS, 0, 19));
    MUST(close(epoll));
    return unused;
}

static void work(void) {
    handle(SIGUSR1, count_signal, SA_RESTART);
    MUST(pipe(pipe_ends));
    MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, socket_ends));
    pthread_t thread = START(wait_in_each_way, 0);
    usleep(1000);
    put_byte(pipe_ends[1], 'a');
    CHECK_EQ(get_byte(socket_ends[0]), 'b');
    put_byte(pipe_ends[1], 'c');
    JOIN(thread);
    CHECK_EQ(signals, 1);
    CHECK_EQ(get_byte(MUST(open("/proc/self/exe", O_RDONLY))), 0x7f);
    MUST(setgid(getgid()));
    pid_t child = MUST(fork());
    if (!child) _exit(JOIN(START(do_nothing, 7)));
    CHECK_EQ(reap(child), 7);
}

int main(int argc, char **argv) {
    CHECK(argc > 1);
    const char *when = argv[1];
    if (!strcmp(when, "run")) {
        install(when, "kill", (char *[]){NULL});
        MUST(execvp(argv[2], argv + 2));
    }
    if (!strcmp(when, "all") || !strcmp(when, "own")) become_threaded();
    if (argc > 2) install(when, argv[2], argv + 3);
    if (argc > 2 && !strcmp(when, "exec")) MUST(execl(argv[0], argv[0], when, NULL));
    work();
    return passed();
}
