/* A bounded queue is full because its one consumer waits for a collector that does not answer, so
 * 120 producers wait for room.
 *
 * kind: hung_peer
 * says: 120 threads .* record_metric.* ship_metrics.* 127.0.0.1:
 */
#include "scene.h"

static struct sockaddr_in collector;
static struct {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    int length;
} * metrics;

static NOINLINE void record_metric(void) {
    pthread_mutex_lock(&metrics->lock);
    while (metrics->length == 16) pthread_cond_wait(&metrics->changed, &metrics->lock);
    metrics->length++;
    pthread_cond_broadcast(&metrics->changed);
    pthread_mutex_unlock(&metrics->lock);
}

static void *serve(void *argument) {
    for (;; sleep_ms(5)) record_metric();
    return argument;
}

static void *ship_metrics(void *argument) {
    for (;;) {
        pthread_mutex_lock(&metrics->lock);
        while (metrics->length == 0) pthread_cond_wait(&metrics->changed, &metrics->lock);
        metrics->length--;
        pthread_cond_broadcast(&metrics->changed);
        pthread_mutex_unlock(&metrics->lock);
        ASK(&collector);
    }
    return argument;
}

int main(void) {
    collector = silent_service(8);
    metrics = calloc(1, sizeof *metrics);
    start_many(1, ship_metrics);
    start_many(120, serve);
    sleep_ms(200);
    ready();
}
