/* Each of 40 threads sleeps 20 ms with one mutex held. All get their turn, but slowly.
 *
 * kind: convoy
 * says: 3[0-9] threads .* cache_lock.* sleeps in .*refresh_entry
 */
#include "scene.h"

static pthread_mutex_t cache_lock = PTHREAD_MUTEX_INITIALIZER;

static void *refresh_entry(void *argument) {
    for (;; usleep(1000)) {
        pthread_mutex_lock(&cache_lock);
        usleep(20000);
        pthread_mutex_unlock(&cache_lock);
    }
    return argument;
}

int main(void) {
    start_many(40, refresh_entry);
    sleep_ms(500);
    ready();
}
