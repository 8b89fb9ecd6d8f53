/* Holds threads, so that a program can count the kernel threads that they cost. */
#pragma once
#include "check.h"

/* Opened before any thread starts, so that it is the kernel's own file. */
static int kernel_status;

__attribute__((constructor)) static void open_kernel_status(void) {
    kernel_status = MUST(open("/proc/self/status", O_RDONLY | O_CLOEXEC));
}

static inline long kernel_threads(void) {
    char text[8192] = "";
    MUST(pread(kernel_status, text, sizeof text - 1, 0));
    const char *line = strstr(text, "\nThreads:");
    CHECK(line != NULL);
    return strtol(line + strlen("\nThreads:"), NULL, 10);
}

static inline void *arrive_and_stay(void *arrivals) {
    MUST(sem_post(arrivals));
    for (;;) pause();
    return NULL;
}

/* Returns once `count` new threads have run. They stay until the process ends. */
static inline void gather(long count) {
    static sem_t arrivals;
    MUST(sem_init(&arrivals, 0, 0));
    for (long i = 0; i < count; i++) START(arrive_and_stay, &arrivals);
    for (long i = 0; i < count; i++) MUST(sem_wait(&arrivals));
}
