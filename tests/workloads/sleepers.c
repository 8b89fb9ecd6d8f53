/* sleepers THREADS MILLISECONDS: THREADS threads sleep for an hour. Prints the percentage of one
 * core that the process uses during MILLISECONDS of that. */
#include "workload.h"

static sem_t arrived;

static void *sleep_long(void *arg) {
    sem_post(&arrived);
    sleep(3600);
    return arg;
}

int main(int argc, char **argv) {
    long count = argument(argc, argv, 1, 1000), window_ms = argument(argc, argv, 2, 2000);
    sem_init(&arrived, 0, 0);
    for (long i = 0; i < count; i++) start(sleep_long, NULL, 0);
    for (long i = 0; i < count; i++) sem_wait(&arrived);
    usleep(100000); /* the last of them are still on their way to sleep */
    double began = seconds(), cpu_before = cpu_seconds();
    usleep(window_ms * 1000);
    printf("%.3f\n", (cpu_seconds() - cpu_before) * 100 / (seconds() - began));
}
