/* confine HOW COMMAND...: runs COMMAND as a hardened unit would.
 *
 *   seal     PR_SET_MDWE, as MemoryDenyWriteExecute does on a new kernel
 *   filter   a filter that refuses to make memory executable, as it does on an old one
 *   dated    a filter that refuses preadv2, without which barrow parks no read
 *   mute     a filter that kills for asking about PR_SET_MDWE, and allows all else */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { SET_MDWE = 65, GET_MDWE = 66, UNAVAILABLE = 77 };

static int add_filter(unsigned call, size_t argument, unsigned test, unsigned value,
                      unsigned verdict) {
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args) + 8 * argument),
        BPF_JUMP(BPF_JMP | test | BPF_K, value, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, verdict),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    return prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) ||
           prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
                 &(struct sock_fprog){sizeof steps / sizeof *steps, steps});
}

int main(int argc, char **argv) {
    if (argc < 3) return 2;
    int failed = !strcmp(argv[1], "seal") ? prctl(SET_MDWE, 1L, 0L, 0L, 0L)
                 : !strcmp(argv[1], "filter")
                     ? add_filter(SYS_mprotect, 2, BPF_JSET, PROT_EXEC, SECCOMP_RET_ERRNO | EPERM)
                 : !strcmp(argv[1], "dated")
                     ? add_filter(SYS_preadv2, 0, BPF_JGE, 0, SECCOMP_RET_ERRNO | EPERM)
                     : add_filter(SYS_prctl, 0, BPF_JEQ, GET_MDWE, SECCOMP_RET_KILL_PROCESS);
    if (failed) return UNAVAILABLE;
    execvp(argv[2], argv + 2);
    return 1;
}
