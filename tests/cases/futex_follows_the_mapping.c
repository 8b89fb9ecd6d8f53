/* A futex in shared memory is the page, not the address: a wake through a second mapping or from
 * another process finds it, also after the address was private, was moved, or came from shmat. */
#include "scenes.h"
#include <sys/shm.h>

enum { RW = PROT_READ | PROT_WRITE };

static long wait_on(long word) { return futex((void *)word, FUTEX_WAIT, 0, 0, NULL, 0); }
static long wait_privately(long word) {
    return futex((void *)word, FUTEX_WAIT_PRIVATE, 0, 0, NULL, 0);
}
static void wake(long word) { AWAIT(futex((void *)word, FUTEX_WAKE, 1, 0, NULL, 0) == 1); }

static void check_same(void *waited, void *woken) {
    struct errand *waiter = begin(wait_on, (long)waited);
    wake((long)woken);
    CHECK_EQ(finish(waiter), 0);
}

int main(void) {
    int fd = MUST(memfd_create("page", 0));
    MUST(ftruncate(fd, PAGE));
    int *early = mmap(NULL, PAGE, RW, MAP_SHARED, fd, 0);
    become_threaded();
    int *place = map(PAGE, RW, MAP_PRIVATE), *elsewhere = map(PAGE, RW, MAP_PRIVATE);
    check_same(place, place);
    check_same(elsewhere, elsewhere);
    CHECK(mmap(place, PAGE, RW, MAP_SHARED | MAP_FIXED, fd, 0) == place);
    check_same(place, early);
    check_same(early, place);
    CHECK(mremap(place, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, elsewhere) == elsewhere);
    check_same(elsewhere, early);

    struct errand *waiter = begin(wait_on, (long)early);
    CHECK_EQ(reap(start_child(wake, (long)elsewhere)), 0);
    CHECK_EQ(finish(waiter), 0);

    waiter = begin(wait_privately, (long)early); /* the flag makes the address the key */
    AWAIT(waiters_on(early, FUTEX_PRIVATE_FLAG) == 1);
    CHECK_EQ(futex(elsewhere, FUTEX_WAKE_PRIVATE, 1, 0, NULL, 0), 0);
    CHECK_EQ(futex(early, FUTEX_WAKE_PRIVATE, 1, 0, NULL, 0), 1);
    CHECK_EQ(finish(waiter), 0);

    int segment = shmget(IPC_PRIVATE, PAGE, 0600);
    if (segment >= 0) {
        void *one = shmat(segment, NULL, 0), *two = shmat(segment, NULL, 0);
        MUST(shmctl(segment, IPC_RMID, NULL));
        check_same(one, two);
    }
    return passed();
}
