/* crowd THREADS STACK_KIB: holds THREADS idle threads, then releases and joins them.
 * Prints: bytes per thread (process pages + page tables + kernel stacks + kernel slab),
 * kernel threads, seconds. The kernel's part is machine-wide, so run it alone. */
#include "workload.h"

static sem_t arrived, released;

static long kib_in_use(void) {
    return proc_number("/proc/self/status", "VmRSS:") + proc_number("/proc/self/status", "VmPTE:") +
           proc_number("/proc/meminfo", "KernelStack:") +
           proc_number("/proc/meminfo", "SUnreclaim:");
}

static void *idle(void *arg) {
    sem_post(&arrived);
    sem_wait(&released);
    return arg;
}

int main(int argc, char **argv) {
    long count = argument(argc, argv, 1, 10000), stack_kib = argument(argc, argv, 2, 0);
    pthread_t *threads = calloc(count, sizeof *threads);
    sem_init(&arrived, 0, 0);
    sem_init(&released, 0, 0);
    long before = kib_in_use();
    double began = seconds();
    for (long i = 0; i < count; i++) threads[i] = start(idle, NULL, stack_kib);
    for (long i = 0; i < count; i++) sem_wait(&arrived);
    long used = kib_in_use() - before, kernel_threads = count_kernel_threads();
    for (long i = 0; i < count; i++) sem_post(&released);
    for (long i = 0; i < count; i++) pthread_join(threads[i], NULL);
    printf("%ld %ld %.2f\n", used * 1024 / count, kernel_threads, seconds() - began);
}
