/* Threads go on waiting, waking, preempting and starting under a filter that kills for any call
 * but those that they make. Strict mode and SECCOMP_RET_KILL_THREAD end one thread, and a
 * supervisor in the same process can answer for a call. */
#include "scenes.h"
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/ioctl.h>

static int there[2], back[2];
static atomic_bool confined, finished, survived;
static atomic_int listener;

static long filter(const int *calls, int count, unsigned if_listed, unsigned if_not, int flags) {
    struct sock_filter code[40] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr))};
    for (int i = 0; i < count; i++)
        code[1 + i] =
            (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, calls[i], count - i, 0);
    code[count + 1] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, if_not);
    code[count + 2] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, if_listed);
    MUST(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
    return syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags,
                   &(struct sock_fprog){count + 3, code});
}

static void *echo(void *argument) {
    for (char byte = 1; byte;) put_byte(back[1], byte = get_byte(there[0]));
    return argument;
}

static void converse(void) {
    for (int byte = 50; byte >= 0; byte--) {
        put_byte(there[1], byte);
        CHECK_EQ(get_byte(back[0]), byte);
        if (byte % 10 == 0) sleep_ms(2);
    }
}

static void *spin(void *argument) {
    while (!finished) continue;
    return argument;
}

static void work_confined(long may_start_threads) {
    static const int calls[] = {
        SYS_read, SYS_write, SYS_nanosleep, SYS_clock_nanosleep, SYS_clock_gettime, SYS_exit_group,
        /* Those that starting and ending a thread takes. */
        SYS_clone, SYS_clone3, SYS_futex, SYS_mmap, SYS_mprotect, SYS_munmap, SYS_madvise,
        SYS_rt_sigprocmask, SYS_set_robust_list, SYS_rseq, SYS_exit, SYS_brk};
    pthread_t spinners[CROWD];
    MUST(pipe(there));
    MUST(pipe(back));
    pthread_t echoer = START(echo, 0);
    START_ALL(spinners, spin);
    settle();
    MUST(filter(calls, may_start_threads ? COUNT(calls) : 6, SECCOMP_RET_ALLOW,
                SECCOMP_RET_KILL_PROCESS, may_start_threads ? SECCOMP_FILTER_FLAG_TSYNC : 0));
    converse();
    if (!may_start_threads) return;
    JOIN(echoer);
    CHECK_EQ(futex(map(PAGE, PROT_READ | PROT_WRITE, MAP_SHARED), FUTEX_WAKE, 1, 0, NULL, 0), 0);
    echoer = START(echo, 0);
    converse();
    JOIN(echoer);
    finished = true;
    JOIN_ALL(spinners);
}

static void *be_strict(void *argument) {
    MUST(prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT));
    confined = true;
    echo(argument);
    syscall(SYS_getpid);
    survived = true;
    return argument;
}

static void *be_killed_alone(void *argument) {
    MUST(filter(&(int){SYS_gettid}, 1, SECCOMP_RET_KILL_THREAD, SECCOMP_RET_ALLOW, 0));
    syscall(SYS_gettid);
    survived = true;
    return argument;
}

static long ask_supervisor(long unused UNUSED) {
    listener = MUST(filter(&(int){SYS_getppid}, 1, SECCOMP_RET_USER_NOTIF, SECCOMP_RET_ALLOW,
                           SECCOMP_FILTER_FLAG_NEW_LISTENER));
    return getppid();
}

static void supervise(void) {
    struct seccomp_notif question = {0};
    struct errand *asker = begin(ask_supervisor, 0);
    AWAIT(listener);
    MUST(ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &question));
    CHECK_EQ(question.data.nr, SYS_getppid);
    MUST(ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND,
               &(struct seccomp_notif_resp){.id = question.id, .val = 4242}));
    CHECK_EQ(finish(asker), 4242);
}

int main(void) {
    int mode = prctl(PR_GET_SECCOMP);
    if (mode < 0) skip("no seccomp");
    CHECK_EQ(reap(start_child(work_confined, false)), 0);
    CHECK_EQ(reap(start_child(work_confined, true)), 0);

    become_threaded();
    CHECK_FAILS(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, NULL), EFAULT);
    struct sock_filter endless = BPF_STMT(BPF_JMP | BPF_JA, -1);
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){1, &endless}) < 0);
    JOIN(START(be_killed_alone, 0));
    supervise();
    if (mode == SECCOMP_MODE_DISABLED) { /* strict mode cannot follow a container's filter */
        MUST(pipe(there));
        MUST(pipe(back));
        pthread_t strict = START(be_strict, 0);
        AWAIT(confined);
        converse();
        JOIN(strict);
    }
    CHECK(!survived);
    CHECK_EQ(prctl(PR_GET_SECCOMP), mode);
    return passed();
}
