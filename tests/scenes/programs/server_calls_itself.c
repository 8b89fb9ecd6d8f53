/* Each of a server's 16 workers calls the server's own port, where no worker is left to accept the
 * call.
 *
 * kind: deadlock
 * says: 16 threads .* fetch_fragment.* own
 */
#include "scene.h"

static struct sockaddr_in self;
static int listener;

static NOINLINE void fetch_fragment(void) { ASK(&self); }

static void *serve_pages(void *argument) {
    for (;;) {
        int client = MUST(accept(listener, NULL, NULL));
        get_byte(client);
        fetch_fragment();
        put_byte(client, '!');
        close(client);
    }
    return argument;
}

int main(void) {
    listener = listen_loopback(&self);
    if (fork_named("browser") == 0)
        for (close(listener), put_byte(connect_to(&self), '?');;) pause();
    start_many(16, serve_pages);
    sleep_ms(200);
    ready();
}
