/* What every thread knows about each descriptor number: its kind, and whether it has been closed.
 */
#pragma once
#include <stdbool.h>
#include <stdint.h>

enum { YIELD_FD_LIMIT = 1 << 20 }; /* Linux's default most; calls on higher numbers block */

enum yield_fd_kind {
    YIELD_FD_UNKNOWN,
    YIELD_FD_PLAIN, /* never waits for readiness: a file, a disk, or not open at all */
    YIELD_FD_SOCKET,
    YIELD_FD_PIPE,
    YIELD_FD_EVENTS, /* eventfd, timerfd, signalfd, inotify and the like */
    YIELD_FD_TERMINAL,
    YIELD_FD_DEVICE,
};

bool yield_fds_start(void);

enum yield_fd_kind yield_fd_kind(int fd);

/* For a number that turns out to have been closed unseen. */
void yield_fd_forget_kind(int fd);

/* A value that changes when the number is next closed. */
uint32_t yield_fd_generation(int fd);
