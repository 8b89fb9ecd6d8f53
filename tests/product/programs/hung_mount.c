/* hung_mount FOLDER SERVER THREADS: stops the process SERVER, which serves FOLDER through FUSE, and
 * lets THREADS threads get stuck there. The current folder, sockets and timers must still work. */
#include "observing.h"

static const char *folder;
static atomic_long started, finished;

static void save_and_check(const char *path) {
    char text[256];
    int fd = MUST(open(path, O_RDWR | O_CREAT | O_EXCL, 0600));
    CHECK_EQ(pwrite(fd, path, strlen(path), 0), strlen(path));
    MUST(fsync(fd));
    CHECK_STR(read_text(fd, text, sizeof text), path);
    MUST(close(fd));
}

static void *use_hung_mount(void *index) {
    char path[256];
    snprintf(path, sizeof path, "%s/%ld", folder, (long)index);
    started++;
    save_and_check(path);
    finished++;
    return NULL;
}

static void *use_what_is_healthy(void *index) {
    char path[32];
    int ends[2];
    snprintf(path, sizeof path, "healthy%ld", (long)index);
    save_and_check(path);
    tcp_pair(ends);
    put_byte(ends[0], 'x');
    CHECK_EQ(get_byte(ends[1]), 'x');
    sleep_ms(10);
    return NULL;
}

int main(int argc, char **argv) {
    CHECK_EQ(argc, 4);
    folder = argv[1];
    pid_t server = atoi(argv[2]);
    long count = atol(argv[3]);

    MUST(kill(server, SIGSTOP));
    settle();
    for (long i = 0; i < count; i++) pthread_detach(START(use_hung_mount, i));
    AWAIT(started == count);
    sleep_ms(3500); /* a stalled queue admits more, and has by now reached its most */
    pthread_t healthy[20];
    START_ALL(healthy, use_what_is_healthy);
    JOIN_ALL(healthy);
    CHECK_EQ(finished, 0);
    printf("%ld\n", kernel_threads());

    MUST(kill(server, SIGCONT));
    while (finished < count) {
        long before = finished;
        AWAIT(finished > before || finished == count);
    }
}
