/* A FIFO takes small writes up to its full capacity with nobody reading, although poll stops
 * calling it writable once the last page has been begun. */
#include "check.h"

#include <sys/stat.h>

static atomic_int written;
static int capacity;

static void *fill(void *fd) {
    static char record[512];
    while (written < capacity) written += MUST(write((long)fd, record, sizeof record));
    return NULL;
}

int main(void) {
    const char *folder = enter_scratch_folder();
    MUST(mkfifo("fifo", 0600));
    MUST(open("fifo", O_RDONLY | O_NONBLOCK));
    int fd = MUST(open("fifo", O_WRONLY));
    MUST(unlink("fifo"));
    MUST(rmdir(folder));
    capacity = MUST(fcntl(fd, F_GETPIPE_SZ));
    START(fill, fd);
    for (double limit = now_ms() + 3000; written < capacity && now_ms() < limit;) sleep_ms(1);
    CHECK_EQ(written, capacity);
    return passed();
}
