/* Holds threads, so that a program can count the kernel threads that they cost. */
#pragma once
#include "check.h"

static inline long kernel_threads(void) {
    char text[8192];
    int fd = MUST(open("/proc/self/status", O_RDONLY));
    const char *line = strstr(read_text(fd, text, sizeof text), "\nThreads:");
    close(fd);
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
