/* A backend answers every call, but takes a second over each, so 60 threads are always waiting.
 *
 * kind: slow_peer
 * says: threads .* fetch_quote for 127.0.0.1:[0-9]+, which is slow.* "quotes"
 */
#include "scene.h"

static struct sockaddr_in quotes;
static int listener;

static void *answer(void *argument) {
    for (int peer = MUST(accept(listener, NULL, NULL));; put_byte(peer, '!'))
        get_byte(peer), sleep_ms(900);
    return argument;
}

static void *fetch_quote(void *number) {
    char byte = 0;
    sleep_ms(15 * (long)number);
    for (int peer = connect_to(&quotes);;)
        CHECK(write(peer, &byte, 1) == 1 && read(peer, &byte, 1) == 1);
    return NULL;
}

int main(void) {
    listener = listen_loopback(&quotes);
    if (fork_named("quotes") == 0)
        for (start_many(60, answer);;) pause();
    close(listener);
    start_many(60, fetch_quote);
    sleep_ms(1000);
    ready();
}
