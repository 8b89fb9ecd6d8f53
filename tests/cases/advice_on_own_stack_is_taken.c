/* A thread that has just started, and blocks every signal as one that exits does, gets zeros back
 * from the part of its stack that it gives up. */
#include "check.h"

static void *advise(void *unused) {
    pthread_attr_t attributes;
    char *low;
    size_t size;
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, NULL);
    CHECK_EQ(pthread_getattr_np(pthread_self(), &attributes), 0);
    CHECK_EQ(pthread_attr_getstack(&attributes, (void **)&low, &size), 0);
    pthread_attr_destroy(&attributes);
    low[0] = 1;
    MUST(madvise(low - 4096, size / 2, MADV_DONTNEED));
    CHECK_EQ(*(volatile char *)low, 0);
    return unused;
}

int main(void) {
    for (int i = 0; i < 10; i++) JOIN(START(advise, 0));
    return passed();
}
