/* A signal that every thread blocks stays pending, however many are being created as it comes. */
#include "check.h"

static atomic_bool done;

static void *keep_creating(void *unused) {
    while (!done) become_threaded();
    return unused;
}

int main(void) {
    mask(SIG_BLOCK, SIGTERM);
    sigset_t set = set_of(SIGTERM);
    pthread_t creators[2];
    START_ALL(creators, keep_creating);
    for (double until = now_ms() + 300; now_ms() < until;) {
        MUST(kill(getpid(), SIGTERM));
        CHECK_EQ(sigwaitinfo(&set, NULL), SIGTERM);
    }
    done = true;
    JOIN_ALL(creators);
    return passed();
}
