/* A burst takes hundreds of kernel threads and deep stacks. Within 30 s of its end both must have
 * gone back to the system. */
#include "observing.h"

#include <sys/file.h>

enum { THREADS = 300, STACK_USED = 512 << 10 };

static long resident_megabytes(void) {
    char text[256];
    int fd = MUST(open("/proc/self/statm", O_RDONLY));
    long pages = atol(strchr(read_text(fd, text, sizeof text), ' '));
    close(fd);
    return pages >> 8;
}

static void *wait_on_deep_stack(void *unused UNUSED) {
    volatile char deep[STACK_USED];
    for (size_t i = 0; i < sizeof deep; i += 4096) deep[i] = 0;
    int fd = MUST(open("lock", O_RDONLY));
    MUST(flock(fd, LOCK_SH));
    return (void *)(long)(close(fd) + deep[0]);
}

int main(void) {
    become_threaded();
    long megabytes = resident_megabytes();
    int fd = MUST(open("lock", O_RDWR | O_CREAT, 0600));
    MUST(flock(fd, LOCK_EX));
    pthread_t threads[THREADS];
    START_ALL(threads, wait_on_deep_stack);
    AWAIT(kernel_threads() >= THREADS && resident_megabytes() >= megabytes + 140);
    MUST(flock(fd, LOCK_UN));
    CHECK_EQ(JOIN_ALL(threads), 0);

    /* glibc keeps a few stacks of its own. */
    long most_megabytes = megabytes + 16;
    for (double end = now_ms() + 30000; now_ms() < end; sleep_ms(250))
        if (kernel_threads() <= 8 && resident_megabytes() <= most_megabytes) break;
    CHECK_BETWEEN(kernel_threads(), 1, 8);
    CHECK_BETWEEN(resident_megabytes(), 0, most_megabytes);
    become_threaded();
    return passed();
}
