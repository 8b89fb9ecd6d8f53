/* An error path kept every connection of a pool, so 50 threads wait for one that nobody is using.
 *
 * kind: exhausted
 * says: 50 threads .* get_connection.* never given back
 */
#include "scene.h"

static sem_t *pool;

static NOINLINE void get_connection(void) { MUST(sem_wait(pool)); }

static void *handle_request(void *argument) {
    get_connection();
    return argument;
}

int main(void) {
    sem_init(pool = malloc(sizeof *pool), 0, 5);
    start_many(55, handle_request);
    ready();
}
