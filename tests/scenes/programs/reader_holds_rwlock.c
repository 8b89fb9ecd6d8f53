/* export_table holds table_lock for reading while it waits for a peer, and 200 writers wait behind
 * it.
 *
 * kind: hung_peer
 * says: 200 threads .* rwlock table_lock.* export_table for 127.0.0.1:
 */
#include "scene.h"

static struct sockaddr_in archive;
static pthread_rwlock_t table_lock = PTHREAD_RWLOCK_INITIALIZER;

static void *export_table(void *argument) {
    pthread_rwlock_rdlock(&table_lock);
    ASK(&archive);
    return argument;
}

static void *update_row(void *argument) {
    pthread_rwlock_wrlock(&table_lock);
    pthread_rwlock_unlock(&table_lock);
    return argument;
}

int main(void) {
    archive = silent_service(8);
    start_many(1, export_table);
    sleep_ms(200);
    start_many(200, update_row);
    ready();
}
