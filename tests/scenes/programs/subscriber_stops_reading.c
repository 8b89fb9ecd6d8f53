/* One subscriber stops reading. A publisher blocks sending to it with the list's lock held, and 59
 * more wait behind.
 *
 * kind: slow_clients
 * says: 59 threads .* subscribers_lock.* publish.* does not read
 */
#include "scene.h"

static pthread_mutex_t subscribers_lock = PTHREAD_MUTEX_INITIALIZER;
static int subscriber;

static void *publish(void *argument) {
    static char news[65536];
    for (;; sleep_ms(1)) {
        pthread_mutex_lock(&subscribers_lock);
        MUST(send(subscriber, news, sizeof news, 0));
        pthread_mutex_unlock(&subscribers_lock);
    }
    return argument;
}

int main(void) {
    struct sockaddr_in address;
    int listener = listen_loopback(&address);
    if (fork_named("subscriber") == 0)
        for (connect_to(&address);;) pause();
    subscriber = MUST(accept(listener, NULL, NULL));
    start_many(60, publish);
    sleep_ms(500);
    ready();
}
