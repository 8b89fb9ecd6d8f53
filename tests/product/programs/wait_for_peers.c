/* wait_for_peers flock|fifo THREADS: that many threads wait in the kernel for another party, who
 * needs file calls on the same filesystem to end the wait. */
#include "observing.h"

#include <sys/file.h>
#include <sys/stat.h>

static long count;
static atomic_long started, finished;

static void run_crowd(void *(*function)(void *)) {
    started = 0;
    for (long i = 0; i < count; i++) pthread_detach(START(function, i));
    AWAIT(started == count);
    sleep_ms(200);
}

static void add_one(int fd) {
    long total = 0;
    MUST(pread(fd, &total, sizeof total, 0));
    total++;
    CHECK_EQ(pwrite(fd, &total, sizeof total, 0), sizeof total);
}

static void *add_under_lock(void *unused) {
    int fd = MUST(open("total", O_RDWR));
    started++;
    MUST(flock(fd, LOCK_EX));
    add_one(fd);
    MUST(close(fd));
    finished++;
    return unused;
}

static void share_a_lock(void) {
    int fd = MUST(open("total", O_RDWR | O_CREAT | O_TRUNC, 0600));
    MUST(flock(fd, LOCK_EX));
    run_crowd(add_under_lock);
    CHECK_EQ(finished, 0);
    add_one(fd);
    MUST(fsync(fd));
    MUST(flock(fd, LOCK_UN));
    AWAIT(finished == count);
    long total;
    CHECK_EQ(pread(fd, &total, sizeof total, 0), sizeof total);
    CHECK_EQ(total, count + 1);
}

static int open_fifo(long index, int flags) {
    char path[32];
    snprintf(path, sizeof path, "fifo%ld", index);
    CHECK(mkfifo(path, 0600) == 0 || errno == EEXIST);
    started++;
    return MUST(open(path, flags));
}

static void *read_fifo(void *index) {
    int fd = open_fifo((long)index, O_RDONLY);
    CHECK_EQ(get_byte(fd), (char)(long)index);
    MUST(close(fd));
    finished++;
    return NULL;
}

/* The last reader's writer comes first, so that serving them in order would not do. */
static void meet_at_fifos(void) {
    run_crowd(read_fifo);
    CHECK_EQ(finished, 0);
    for (long i = count; i-- > 0;) {
        int fd = open_fifo(i, O_WRONLY);
        put_byte(fd, (char)i);
        MUST(close(fd));
    }
    AWAIT(finished == count);
}

int main(int argc, char **argv) {
    static const struct named_scene scenes[] = {{"flock", share_a_lock}, {"fifo", meet_at_fifos}};
    CHECK_EQ(argc, 3);
    count = atol(argv[2]);
    return play_scene(argv[1], scenes, COUNT(scenes));
}
