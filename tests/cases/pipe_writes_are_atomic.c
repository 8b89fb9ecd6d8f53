/* Writes of up to PIPE_BUF bytes by many threads to a full pipe or FIFO are never split or mixed,
 * and keep each writer's order. Enlarging a full pipe wakes its writer. */
#include "scenes.h"
#include <limits.h>
#include <sys/stat.h>
#include <sys/uio.h>

enum { WRITERS = 12, RECORDS = 40 };

static int ends[2];

static int length_of(int writer) { return PIPE_BUF - writer * 301; }

static void *write_records(void *argument) {
    char record[PIPE_BUF], id = (long)argument;
    struct iovec parts[] = {{&id, 1}, {record, length_of(id) - 1}};
    for (int i = 0; i < RECORDS; i++) {
        memset(record, id + i, sizeof record);
        CHECK_EQ(writev(ends[1], parts, 2), length_of(id));
    }
    return NULL;
}

static void check_records(void) {
    pthread_t threads[WRITERS];
    int counts[WRITERS] = {0};
    FILE *stream = fdopen(ends[0], "r");
    START_ALL(threads, write_records);
    for (int i = 0; i < WRITERS * RECORDS; i++) {
        int id = getc(stream);
        CHECK_BETWEEN(id, 0, WRITERS - 1);
        for (int j = 1; j < length_of(id); j++) CHECK_EQ(getc_unlocked(stream), id + counts[id]);
        counts[id]++;
    }
    JOIN_ALL(threads);
}

static long write_one(long fd) { return write(fd, "x", 1); }

int main(void) {
    MUST(pipe(ends));
    MUST(fcntl(ends[1], F_SETPIPE_SZ, PAGE));
    check_records();
    fill(ends[1]);
    struct errand *writer = begin(write_one, ends[1]);
    MUST(fcntl(ends[1], F_SETPIPE_SZ, 2 * PAGE));
    CHECK_EQ(finish(writer), 1);

    const char *folder = enter_scratch_folder();
    MUST(mkfifo("fifo", 0600));
    ends[0] = MUST(open("fifo", O_RDWR));
    ends[1] = MUST(open("fifo", O_WRONLY));
    MUST(unlink("fifo"));
    MUST(rmdir(folder));
    check_records();
    return passed();
}
