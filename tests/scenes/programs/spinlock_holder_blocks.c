/* A thread asks a dead peer while it holds a spinlock, and two others burn CPU spinning for it.
 *
 * kind: hung_peer
 * says: 2 threads .*look_up_route.* refresh_routes.* 127.0.0.1:
 */
#include "scene.h"

static struct sockaddr_in registry;
static pthread_spinlock_t routes_lock;

static void *refresh_routes(void *argument) {
    pthread_spin_lock(&routes_lock);
    ASK(&registry);
    return argument;
}

static void *look_up_route(void *argument) {
    pthread_spin_lock(&routes_lock);
    pthread_spin_unlock(&routes_lock);
    return argument;
}

int main(void) {
    registry = silent_service(8);
    pthread_spin_init(&routes_lock, 0);
    start_many(1, refresh_routes);
    sleep_ms(200);
    start_many(2, look_up_route);
    ready();
}
