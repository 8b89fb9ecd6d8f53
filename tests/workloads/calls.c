/* calls getppid|pread|recv|pipe COUNT [SIZE]: a thread repeats a system call, and prints
 * nanoseconds per call. The first three never block: pread takes 64 cached bytes of this program's
 * file, and recv peeks at a byte that waits in a socket. pipe writes SIZE bytes to another process,
 * which reads as much at a time. */
#include "workload.h"
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/wait.h>

static long count, size;
static char data[1 << 16];

static void ask_for_parent(void) {
    for (long i = 0; i < count; i++) require(getppid() >= 0, "getppid");
}

static void read_cached(void) {
    int fd = open("/proc/self/exe", O_RDONLY);
    for (long i = 0; i < count; i++) require(pread(fd, data, 64, 0) == 64, "pread");
    close(fd);
}

static void peek(void) {
    int ends[2];
    require(!socketpair(AF_UNIX, SOCK_STREAM, 0, ends) && write(ends[1], data, 1) == 1, "socket");
    for (long i = 0; i < count; i++) require(recv(ends[0], data, 1, MSG_PEEK) == 1, "recv");
}

static void write_to_child(void) {
    int ends[2], status;
    require(!pipe(ends), "pipe");
    pid_t child = fork();
    if (child == 0) {
        long total = 0;
        close(ends[1]);
        for (long got; (got = read(ends[0], data, size)) > 0;) total += got;
        _exit(total != count * size);
    }
    close(ends[0]);
    for (long i = 0; i < count; i++) require(write(ends[1], data, size) == size, "write");
    close(ends[1]);
    require(waitpid(child, &status, 0) == child && !status, "the reader");
}

static const struct {
    const char *name;
    void (*repeat)(void);
} calls[] = {
    {"getppid", ask_for_parent}, {"pread", read_cached}, {"recv", peek}, {"pipe", write_to_child}};

static void *time_calls(void *index) {
    double began = seconds();
    calls[(long)index].repeat();
    printf("%.1f\n", (seconds() - began) * 1e9 / (double)count);
    return NULL;
}

int main(int argc, char **argv) {
    count = argument(argc, argv, 2, 2000000);
    size = argument(argc, argv, 3, 4096);
    require(size > 0 && size <= (long)sizeof data, "SIZE is from 1 to 65536");
    for (size_t i = 0; i < sizeof calls / sizeof *calls; i++)
        if (argc > 1 && !strcmp(argv[1], calls[i].name))
            return pthread_join(start(time_calls, (void *)i, 0), NULL);
    require(0, "usage: calls getppid|pread|recv|pipe COUNT [SIZE]");
}
