/* With RLIMIT_NOFILE lowered and every descriptor used, or with future memory locked, threads still
 * start, wait and wake. Every number below the limit is the program's, and overflow still faults.
 */
#include "scenes.h"

enum { LIMIT = 40 };

static int ends[2];

static long poll_then_read(long fd) {
    CHECK_EQ(poll(&(struct pollfd){fd, POLLIN, 0}, 1, -1), 1);
    return read_one(fd);
}

static void check_threads_work(void) {
    for (int round = 0; round < 4; round++) {
        struct errand *reader = begin(round % 2 ? read_one : poll_then_read, ends[0]);
        put_byte(ends[1], 'x');
        CHECK_EQ(finish(reader), 'x');
    }
}

static void exhaust_descriptors(long unused UNUSED) {
    MUST(setrlimit(RLIMIT_NOFILE, &(struct rlimit){LIMIT, LIMIT}));
    while (dup(ends[0]) >= 0) continue;
    CHECK_EQ(errno, EMFILE);
    for (int fd = ends[1]; fd < LIMIT; fd++) MUST(fcntl(fd, F_GETFD));
    check_threads_work();
    MUST(close(LIMIT - 1));
    CHECK_EQ(dup(ends[0]), LIMIT - 1);
}

static void *touch_guard(void *argument UNUSED) {
    pthread_attr_t own;
    void *low;
    pthread_getattr_np(pthread_self(), &own);
    pthread_attr_getstack(&own, &low, &(size_t){0});
    ((volatile char *)low)[-1] = 1;
    return NULL;
}

static void lock_memory(long overflow) {
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 1 << 16);
    CHECK_EQ(pthread_setattr_default_np(&small), 0);
    if (mlockall(MCL_FUTURE) != 0) _exit(77);
    check_threads_work();
    if (overflow) JOIN(START(touch_guard, 0));
    MUST(munlockall());
    check_threads_work();
}

int main(void) {
    MUST(pipe(ends));
    CHECK_EQ(reap(start_child(exhaust_descriptors, 0)), 0);
    int status = reap(start_child(lock_memory, false));
    if (status == 77) skip("may not lock memory");
    CHECK_EQ(status, 0);
    CHECK_EQ(reap(start_child(lock_memory, true)), -SIGSEGV);
    become_threaded();
    return passed();
}
