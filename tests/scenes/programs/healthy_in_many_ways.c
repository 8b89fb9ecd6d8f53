/* Nothing is wrong: workers take turns to accept, wait deep inside a queue, or have a semaphore
 * each; one thread long-polls a broker, and one supervises a child.
 *
 * kind: healthy
 */
#include "scene.h"

enum { WORKERS = 120 };
static struct sockaddr_in address, broker;
static int listener;
static pthread_mutex_t accept_lock = PTHREAD_MUTEX_INITIALIZER, lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static sem_t doorbells[WORKERS];
static volatile int length;

static void *take_turns(void *argument) {
    for (;;) {
        pthread_mutex_lock(&accept_lock);
        close(accept(listener, NULL, NULL));
        pthread_mutex_unlock(&accept_lock);
    }
    return argument;
}

static NOINLINE void channel_block(void) {
    while (length == 0) pthread_cond_wait(&changed, &lock);
}

static NOINLINE void channel_read(void) {
    pthread_mutex_lock(&lock);
    channel_block();
    length--;
    pthread_mutex_unlock(&lock);
}

static void *render(void *argument) {
    for (;;) channel_read();
    return argument;
}

static void *worker_main(void *number) {
    for (;;) sem_wait(&doorbells[(long)number]);
    return NULL;
}

static void *await_news(void *argument) {
    ASK(&broker);
    return argument;
}

static void *supervise(void *child) { return (void *)(long)reap((pid_t)(long)child); }

int main(void) {
    int subscriptions = listen_loopback(&broker);
    pid_t child = fork_named("broker");
    if (child == 0)
        for (get_byte(MUST(accept(subscriptions, NULL, NULL)));;) pause();
    close(subscriptions);
    listener = listen_loopback(&address);
    for (int i = 0; i < WORKERS; i++) sem_init(&doorbells[i], 0, 0);
    START(supervise, child);
    start_many(1, await_news);
    start_many(30, take_turns);
    start_many(WORKERS, render);
    start_many(WORKERS, worker_main);
    ready();
}
