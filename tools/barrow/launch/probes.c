#include "launch/probes.h"

#include "base/text.h"
#include "launch/preload.h"
#include "shim/load/settings.h"

#include <asm/hwcap2.h>
#include <errno.h>
#include <fcntl.h>
#include <gnu/libc-version.h>
#include <linux/membarrier.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    PAGE = 4096,
    GUARD_INSTALL = 102 /* MADV_GUARD_INSTALL, from Linux 6.13 */,
    PATIENCE_SECONDS = 10
};

static struct result result_of(bool good, enum outcome otherwise, const char *detail) {
    return (struct result){good ? OUTCOME_OK : otherwise, detail, NULL};
}

int (*probe_confinement)(void);

const char *probe_failure_of(int (*trial)(void)) {
    int ends[2], status = 0;
    char said[512] = "";
    signal(SIGCHLD, SIG_DFL);
    fflush(stdout);
    pid_t child = pipe2(ends, O_CLOEXEC | O_NONBLOCK) == 0 ? fork() : -1;
    if (child < 0) return text_format("cannot start a process: %s", strerror(errno));
    if (child == 0) {
        dup2(ends[1], STDERR_FILENO);
        prctl(PR_SET_DUMPABLE, 0);
        alarm(PATIENCE_SECONDS);
        _exit((probe_confinement ? probe_confinement() : 0) ?: trial());
    }
    waitpid(child, &status, 0);
    if (read(ends[0], said, sizeof said - 1) > 0) said[strcspn(said, "\n")] = '\0';
    close(ends[0]);
    close(ends[1]);
    if (status == 0) return NULL;
    if (*said)
        return text_clean(said + (text_starts_with(said, "barrow: ") ? strlen("barrow: ") : 0));
    if (WIFSIGNALED(status)) return text_format("killed: %s", strsignal(WTERMSIG(status)));
    return strerror(WEXITSTATUS(status));
}

static struct result tried(const char *what, int (*trial)(void), enum outcome otherwise) {
    const char *failure = probe_failure_of(trial);
    return result_of(!failure, otherwise, text_format("%s: %s", what, failure ?: "works"));
}

static long number_in(const char *path) {
    char text[32] = "-1";
    FILE *file = fopen(path, "re");
    if (file && !fgets(text, sizeof text, file)) *text = '\0';
    if (file) fclose(file);
    return strtol(text, NULL, 10);
}

static struct result probe_kernel(void) {
    struct utsname system = {0};
    uname(&system);
    return result_of(strverscmp(system.release, "5.11") >= 0, OUTCOME_FAILED,
                     text_format("Linux %s", system.release));
}

static struct result probe_cpu(void) {
    bool has = getauxval(AT_HWCAP2) & HWCAP2_FSGSBASE;
    return result_of(has, OUTCOME_FAILED, has ? "x86-64 with FSGSBASE" : "x86-64 without FSGSBASE");
}

static struct result probe_libc(void) {
    const char *version = gnu_get_libc_version();
    return result_of(strverscmp(version, "2.28") >= 0, OUTCOME_FAILED,
                     text_format("glibc %s", version));
}

static volatile char dispatch_selector;

static void leave_on_trap(int signal) {
    (void)signal;
    bool was_dispatch = dispatch_selector == SYSCALL_DISPATCH_FILTER_BLOCK;
    dispatch_selector = SYSCALL_DISPATCH_FILTER_ALLOW;
    _exit(was_dispatch ? 0 : EPERM);
}

static int try_dispatch(void) {
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    signal(SIGSYS, leave_on_trap);
    if (prctl(PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_ON, 0L, 0L, &dispatch_selector))
        return errno;
    dispatch_selector = SYSCALL_DISPATCH_FILTER_BLOCK;
    syscall(SYS_getppid);
    return ENOSYS;
}

static struct result probe_dispatch(void) {
    return tried("Syscall User Dispatch", try_dispatch, OUTCOME_FAILED);
}

static int try_patching(void) {
    volatile char *code = (char *)((uintptr_t)getppid & -(uintptr_t)PAGE);
    if (mprotect((char *)code, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC)) return errno;
    code[0] = code[0];
    if (mprotect((char *)code, PAGE, PROT_READ | PROT_EXEC)) return errno;
    return syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED_SYNC_CORE, 0, 0)
               ? errno
               : 0;
}

static struct result probe_patching(void) {
    return tried("writing to libc's code", try_patching, OUTCOME_FAILED);
}

static struct result probe_library(void) {
    const char *path = preload_find_library();
    return result_of(path, OUTCOME_FAILED, path ? text_clean(path) : "libbarrow.so was not found");
}

/* `option` may be NULL. */
static int execute_trial(const char *option) {
    for (size_t i = 0; i < SETTING_COUNT; i++) unsetenv(setting_table[i].variable);
    const char *problem = preload_add_library(), *self = preload_own_path();
    if (problem) fail("%s", problem);
    if (!self) return ENOENT;
    dup2(open("/dev/null", O_WRONLY), STDOUT_FILENO);
    execl(self, "barrow", "doctor", "--trial", option, NULL);
    return errno;
}

static int try_a_thread(void) { return execute_trial(NULL); }
static int try_parking(void) { return execute_trial("--parking"); }

static struct result probe_parking(void) {
    return tried("threads that wait for a pipe", try_parking, OUTCOME_LIMITED);
}

static struct result probe_trial(void) {
    return tried("a thread on barrow", try_a_thread, OUTCOME_FAILED);
}

static int try_status_file(void) {
    int file = memfd_create("probe", MFD_ALLOW_SEALING);
    return file < 0 || open(text_format("/proc/self/fd/%d", file), O_RDONLY) < 0 ? errno : 0;
}

static struct result probe_status(void) {
    return tried("memfd and /proc", try_status_file, OUTCOME_LIMITED);
}

static int try_reading_memory(void) {
    char byte = 0;
    struct iovec place = {&byte, 1};
    return process_vm_readv(getpid(), &place, 1, &place, 1, 0) < 0 ? errno : 0;
}

static struct result probe_attach(void) {
    long scope = number_in("/proc/sys/kernel/yama/ptrace_scope");
    if (scope >= 3 || (scope > 0 && geteuid() != 0))
        return (struct result){OUTCOME_LIMITED,
                               text_format("kernel.yama.ptrace_scope is %ld", scope), NULL};
    return tried("reading a process's memory", try_reading_memory, OUTCOME_LIMITED);
}

static int try_guard(void) {
    void *page = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return madvise(page, PAGE, GUARD_INSTALL) ? errno : 0;
}

static struct result probe_stacks(void) {
    enum { PLENTY = 250000 };
    if (!probe_failure_of(try_guard))
        return (struct result){OUTCOME_OK, "guard pages need no mappings", NULL};
    long most = number_in("/proc/sys/vm/max_map_count") / 2;
    return result_of(most >= PLENTY, OUTCOME_LIMITED,
                     text_format("vm.max_map_count allows %s Gs",
                                 most > 0 ? text_number((uint64_t)most) : "an unknown number of"));
}

const struct probe probes[] = {
    {"kernel", OF_MACHINE, probe_kernel, "Use Linux 5.11 or later."},
    {"cpu", OF_MACHINE, probe_cpu,
     "Boot without nofsgsbase, or give the virtual machine a CPU model that has it."},
    {"libc", OF_COMMAND, probe_libc, "Use a system or image with glibc 2.28 or later."},
    {"dispatch", OF_SANDBOX, probe_dispatch,
     "Let the seccomp filter or sandbox allow prctl(PR_SET_SYSCALL_USER_DISPATCH)."},
    {"patching", OF_SANDBOX, probe_patching,
     "Allow membarrier and writable code: MemoryDenyWriteExecute=no under systemd, execmod and "
     "execmem under SELinux."},
    {"library", OF_MACHINE, probe_library,
     "Build or install barrow again, and keep its bin and lib folders together."},
    {"trial", OF_SANDBOX, probe_trial, "Mend what failed above, or else the cause named here."},
    {"parking", OF_SANDBOX, probe_parking,
     "Let the seccomp filter allow what systemd's @system-service does, above all preadv2, statx "
     "and epoll_ctl; or barrow will save few threads."},
    {"status", OF_SANDBOX, probe_status,
     "Mount /proc and allow memfd_create, or barrow's other commands cannot see processes."},
    {"attach", OF_COMMAND, probe_attach,
     "Run why and dump as root, or with CAP_SYS_PTRACE; ps, stat, top and trace work as it is."},
    {"stacks", OF_MACHINE, probe_stacks,
     "For more, use Linux 6.13 or later, or raise vm.max_map_count with sysctl."},
};
const size_t probe_count = COUNT_OF(probes);
