/* A seccomp filter binds its thread and what that starts, or every thread with TSYNC. It can fail a
 * call, even one that needs no kernel thread, trap to a handler that supplies the result, or kill.
 */
#include "scenes.h"
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>

static pid_t parent;
static atomic_bool synchronised;

static long filter(int call, unsigned action, int flags) {
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, action),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    MUST(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
    return syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags,
                   &(struct sock_fprog){COUNT(code), code});
}

static HANDLER(emulate) {
    CHECK(info->si_code == 1 && info->si_syscall == SYS_getppid && info->si_errno == 9);
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    CHECK_EQ(info->si_call_addr, registers[REG_RIP]);
    registers[REG_RAX] = 4242;
}

static void check_free(void) { CHECK_EQ(getppid(), parent); }
static void check_refused(void) { CHECK_FAILS(syscall(SYS_getppid), EXDEV); }
static void check_trapped(void) { CHECK_EQ(getppid(), 4242); }

static void check_once_synchronised(void) {
    if (synchronised) check_refused();
}

static long refuse(long unused UNUSED) {
    if (filter(SYS_getppid, SECCOMP_RET_ERRNO | EXDEV, 0) != 0) skip("no seccomp filters");
    check_with_heirs(check_refused);
    MUST(filter(SYS_nanosleep, SECCOMP_RET_ERRNO | EXDEV, 0));
    CHECK_FAILS(syscall(SYS_nanosleep, &(struct timespec){0, 1}, NULL), EXDEV);
    return 0;
}

static long trap(long unused UNUSED) {
    MUST(filter(SYS_getppid, SECCOMP_RET_TRAP | 9, 0));
    check_with_heirs(check_trapped);
    return 0;
}

static void be_killed(long unused UNUSED) {
    MUST(filter(SYS_getppid, SECCOMP_RET_KILL_PROCESS, 0));
    JOIN(START(keep_checking, check_free));
}

int main(void) {
    parent = getppid();
    handle(SIGSYS, emulate, 0);
    struct bystanders *others = gather(check_free);
    finish(begin(refuse, 0));
    finish(begin(trap, 0));
    dismiss(others);
    CHECK_EQ(reap(start_child(be_killed, 0)), -SIGSYS);

    others = gather(check_once_synchronised);
    CHECK_EQ(filter(SYS_getppid, SECCOMP_RET_ERRNO | EXDEV, SECCOMP_FILTER_FLAG_TSYNC), 0);
    synchronised = true;
    check_with_heirs(check_refused);
    dismiss(others);
    return passed();
}
