/* Protection-key rights are inherited, then stay with their thread across waits and handlers, and
 * govern what the kernel may write for that thread's calls. pkey_alloc sets only its caller's. */
#include "scenes.h"

static int key;
static char *page;

static HANDLER(meddle) { pkey_set(key, 0); }

static void *keep_rights(void *argument) {
    int ends[2], rights = (long)argument % 3;
    CHECK_EQ(pkey_get(key), PKEY_DISABLE_WRITE);
    MUST(pkey_set(key, rights));
    MUST(socketpair(AF_UNIX, SOCK_DGRAM, 0, ends));
    for (int round = 0; round < 20; round++) {
        wander();
        raise(SIGUSR1);
        CHECK_EQ(pkey_get(key), rights);
        put_byte(ends[1], 'x');
        CHECK_EQ(OUTCOME(read(ends[0], page, 1)), rights ? -EFAULT : 1);
    }
    return NULL;
}

int main(void) {
    pthread_t threads[6];
    become_threaded();
    if ((key = pkey_alloc(0, PKEY_DISABLE_WRITE)) < 0) skip("no protection keys");
    page = map(PAGE, PROT_NONE, MAP_PRIVATE);
    MUST(pkey_mprotect(page, PAGE, PROT_READ | PROT_WRITE, key));
    handle(SIGUSR1, meddle, 0);
    START_ALL(threads, keep_rights);
    JOIN_ALL(threads);
    CHECK_EQ(pkey_get(key), PKEY_DISABLE_WRITE);
    return passed();
}
