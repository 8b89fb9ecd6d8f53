/* Comes before every test program that is built for glibc 2.28, and stands in for what that lacks.
 */
#pragma once
#include <limits.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/epoll.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#if !__GLIBC_PREREQ(2, 30)
/* The same moment, by the wall clock. A time that is not valid, or far off, stays so. */
static inline struct timespec *on_wall_clock(clockid_t clock, const struct timespec *until) {
    static __thread struct timespec wall;
    struct timespec now;
    if (clock == CLOCK_REALTIME || (unsigned long)until->tv_nsec >= 1000000000 ||
        until->tv_sec > INT_MAX)
        return wall = *until, &wall;
    clock_gettime(clock, &now);
    clock_gettime(CLOCK_REALTIME, &wall);
    long nanoseconds = wall.tv_nsec + until->tv_nsec - now.tv_nsec + 1000000000;
    wall.tv_sec += until->tv_sec - now.tv_sec - 1 + nanoseconds / 1000000000;
    wall.tv_nsec = nanoseconds % 1000000000;
    return &wall;
}

#define pthread_clockjoin_np(thread, value, ...)                                                   \
    pthread_timedjoin_np(thread, value, on_wall_clock(__VA_ARGS__))
#define pthread_cond_clockwait(condition, mutex, ...)                                              \
    pthread_cond_timedwait(condition, mutex, on_wall_clock(__VA_ARGS__))
#define pthread_mutex_clocklock(mutex, ...)                                                        \
    pthread_mutex_timedlock(mutex, on_wall_clock(__VA_ARGS__))
#define pthread_rwlock_clockrdlock(lock, ...)                                                      \
    pthread_rwlock_timedrdlock(lock, on_wall_clock(__VA_ARGS__))
#define pthread_rwlock_clockwrlock(lock, ...)                                                      \
    pthread_rwlock_timedwrlock(lock, on_wall_clock(__VA_ARGS__))
#define sem_clockwait(semaphore, ...) sem_timedwait(semaphore, on_wall_clock(__VA_ARGS__))

#define gettid() ((pid_t)syscall(SYS_gettid))
#define tgkill(...) ((int)syscall(SYS_tgkill, __VA_ARGS__))
#define close_range(...) ((int)syscall(SYS_close_range, __VA_ARGS__))
#define closefrom(first) ((void)close_range(first, ~0U, 0))

extern int newer_epoll_pwait2(int, struct epoll_event *, int, const struct timespec *,
                              const sigset_t *) __asm__("epoll_pwait2") __attribute__((weak));
#define epoll_pwait2 some_epoll_pwait2
static inline int epoll_pwait2(int fd, struct epoll_event *events, int most,
                               const struct timespec *limit, const sigset_t *mask) {
    if (newer_epoll_pwait2) return newer_epoll_pwait2(fd, events, most, limit, mask);
    /* Yield mode sees only calls of libc's functions. */
    if (!getenv("BARROW_COROUTINES"))
        return (int)syscall(SYS_epoll_pwait2, fd, events, most, limit, mask, 8);
    return epoll_pwait(
        fd, events, most,
        limit ? (int)(limit->tv_sec * 1000 + (limit->tv_nsec + 999999) / 1000000) : -1, mask);
}

extern pid_t newer_fork(void) __asm__("_Fork") __attribute__((weak));
#define _Fork() (newer_fork ? newer_fork() : fork())

enum { AUXILIARY_MINSIGSTKSZ = 51 };
#define _SC_MINSIGSTKSZ (-1)
#define sysconf(name)                                                                              \
    ((name) == _SC_MINSIGSTKSZ ? (long)getauxval(AUXILIARY_MINSIGSTKSZ) ?: 4096 : sysconf(name))
#endif
