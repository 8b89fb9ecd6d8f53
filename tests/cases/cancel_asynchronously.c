/* Asynchronous cancellation ends a thread that spins, yields or waits for a mutex, and runs its
 * cleanup handler, which may block. A request made earlier acts when the type changes. */
#include "scenes.h"

enum { SPIN, YIELD, LOCK, RAW_WAIT, LATE, WAYS };

static pthread_mutex_t held = PTHREAD_MUTEX_INITIALIZER;
static atomic_int ready, cleaned, requested;

static void clean(void *argument UNUSED) {
    sleep_ms(1);
    cleaned++;
}

static NOINLINE void get_stuck(long way) {
    int word = 0;
    ready++;
    if (way == LATE) SPIN_UNTIL(requested);
    if (way == LATE) pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL);
    if (way == LOCK) pthread_mutex_lock(&held);
    if (way == RAW_WAIT) futex(&word, FUTEX_WAIT_PRIVATE, 0, 0, NULL, 0);
    while (way == YIELD) sched_yield();
    while (way == SPIN) __asm__ volatile("pause");
    FAIL("wanted way %ld to be cancelled", way);
}

static void *victim(void *argument) {
    pthread_cleanup_push(clean, NULL);
    if ((long)argument != LATE) pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL);
    get_stuck((long)argument);
    pthread_cleanup_pop(0);
    return NULL;
}

int main(void) {
    pthread_mutex_lock(&held);
    for (int round = 0; round < 3; round++) {
        pthread_t threads[WAYS];
        ready = cleaned = requested = 0;
        START_ALL(threads, victim);
        AWAIT(ready == WAYS);
        sleep_ms(5 * round);
        for (int i = 0; i < WAYS; i++) CHECK_EQ(pthread_cancel(threads[i]), 0);
        requested = 1;
        for (int i = 0; i < WAYS; i++) CHECK_EQ(JOIN(threads[i]), PTHREAD_CANCELED);
        CHECK_EQ(cleaned, WAYS);
    }
    return passed();
}
