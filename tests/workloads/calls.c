/* calls getppid|pread COUNT: a thread repeats a system call that never blocks; pread takes 64
 * cached bytes of this program's file. Prints nanoseconds per call. */
#include "workload.h"
#include <fcntl.h>

static long count;
static void (*repeat_call)(void);

static void ask_for_parent(void) {
    for (long i = 0; i < count; i++) require(getppid() >= 0, "getppid");
}

static void read_cached(void) {
    char data[64];
    int fd = open("/proc/self/exe", O_RDONLY);
    for (long i = 0; i < count; i++)
        require(pread(fd, data, sizeof data, 0) == sizeof data, "pread");
    close(fd);
}

static void *time_calls(void *arg) {
    double began = seconds();
    repeat_call();
    printf("%.1f\n", (seconds() - began) * 1e9 / (double)count);
    return arg;
}

int main(int argc, char **argv) {
    const char *call = argc > 1 ? argv[1] : "";
    int reads = !strcmp(call, "pread");
    require(reads || !strcmp(call, "getppid"), "usage: calls getppid|pread COUNT");
    count = argument(argc, argv, 2, 2000000);
    repeat_call = reads ? read_cached : ask_for_parent;
    pthread_join(start(time_calls, NULL, 0), NULL);
}
