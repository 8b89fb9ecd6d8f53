/* wait_for_children COUNT: that many threads each run a command that lasts until all have begun.
 * Prints how many of them hold a kernel thread in a wait meanwhile. */
#include "check.h"
#include <dirent.h>

static int gate[2], arrivals[2];

static void *run_command(void *index) {
    char command[64];
    snprintf(command, sizeof command, "echo >&%d; read -r _ <&%d", arrivals[1], gate[0]);
    if ((long)index % 2) return (void *)(long)system(command); /* NOLINT(cert-env33-c) */
    siginfo_t info;
    pid_t child = MUST(fork());
    if (!child) put_byte(arrivals[1], 'x'), _exit(get_byte(gate[0]) != '\n');
    MUST(waitid(P_PID, child, &info, WEXITED));
    return (void *)(long)info.si_status;
}

static int count_waiting(DIR *kernel_threads) {
    int count = 0;
    for (const struct dirent *entry; (entry = readdir(kernel_threads));) {
        char path[300], text[256];
        snprintf(path, sizeof path, "%s/syscall", entry->d_name);
        int fd = openat(dirfd(kernel_threads), path, O_RDONLY);
        long number = fd < 0 || read(fd, memset(text, 0, sizeof text), sizeof text - 1) <= 0
                          ? -1
                          : strtol(text, NULL, 10);
        count += number == SYS_wait4 || number == SYS_waitid;
        if (fd >= 0) close(fd);
    }
    return count;
}

int main(int argc, char **argv) {
    static pthread_t threads[200];
    long count = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
    CHECK_BETWEEN(count, 1, COUNT(threads));
    DIR *kernel_threads = opendir("/proc/self/task"); /* from before barrow wakes */
    CHECK(kernel_threads != NULL);
    MUST(pipe(gate));
    MUST(pipe(arrivals));
    for (long i = 0; i < count; i++) threads[i] = START(run_command, i);
    for (long i = 0; i < count; i++) get_byte(arrivals[0]);
    settle();
    printf("%d\n", count_waiting(kernel_threads));
    for (long i = 0; i < count; i++) put_byte(gate[1], '\n');
    for (long i = 0; i < count; i++) CHECK_EQ(JOIN(threads[i]), 0);
    return 0;
}
