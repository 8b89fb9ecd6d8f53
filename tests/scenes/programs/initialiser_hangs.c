/* The one-time initialiser connects to a service whose backlog is full, and 80 threads wait for it
 * to finish.
 *
 * kind: hung_peer
 * says: 80 threads .* load_settings.* to connect to 127.0.0.1:
 */
#include "scene.h"

static struct sockaddr_in registry;
static pthread_once_t loaded = PTHREAD_ONCE_INIT;

static void load_settings(void) {
    for (;;) connect_to(&registry);
}

static void *handle_request(void *argument) {
    pthread_once(&loaded, load_settings);
    return argument;
}

int main(void) {
    registry = silent_service(1);
    start_many(81, handle_request);
    ready();
}
