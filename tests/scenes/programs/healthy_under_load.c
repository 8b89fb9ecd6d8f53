/* Nothing is wrong: a pool serves clients as fast as they ask, through a lock and a
 * prompt backend.
 *
 * kind: healthy
 */
#include "scene.h"

static struct sockaddr_in front, back;
static int front_listener, back_listener;
static pthread_mutex_t stats_lock = PTHREAD_MUTEX_INITIALIZER;
static long served;

static void *echo(void *argument) {
    int peer = MUST(accept(back_listener, NULL, NULL));
    for (;; put_byte(peer, '!')) get_byte(peer), sleep_ms(30);
    return argument;
}

static void *browse(void *argument) {
    for (int peer = connect_to(&front);; sleep_ms(20)) put_byte(peer, '?'), get_byte(peer);
    return argument;
}

static void *serve_client(void *argument) {
    int client = MUST(accept(front_listener, NULL, NULL)), database = connect_to(&back);
    for (;; put_byte(client, '!')) {
        put_byte(database, get_byte(client));
        get_byte(database);
        pthread_mutex_lock(&stats_lock);
        served++;
        pthread_mutex_unlock(&stats_lock);
    }
    return argument;
}

int main(void) {
    front_listener = listen_loopback(&front);
    back_listener = listen_loopback(&back);
    if (fork_named("others") == 0) {
        start_many(48, echo);
        start_many(48, browse);
        for (;;) pause();
    }
    start_many(64, serve_client);
    ready();
}
