/* 200 threads wait for a pool of 8 connections, whose holders wait for a database that does not
 * answer.
 *
 * kind: hung_peer
 * says: 200 threads .* borrow_connection.* inferred.* 8 threads.* query_database.* for 127.0.0.1:
 * says: does not answer
 */
#include "scene.h"

static struct sockaddr_in database;
static pthread_mutex_t pool_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t returned = PTHREAD_COND_INITIALIZER;
static int free_connections = 8;

static NOINLINE void borrow_connection(void) {
    pthread_mutex_lock(&pool_lock);
    while (free_connections == 0) pthread_cond_wait(&returned, &pool_lock);
    free_connections--;
    pthread_mutex_unlock(&pool_lock);
}

static NOINLINE void query_database(void) { ASK(&database); }

static void *handle_request(void *argument) {
    borrow_connection();
    query_database();
    return argument;
}

int main(void) {
    database = silent_service(64);
    start_many(208, handle_request);
    ready();
}
