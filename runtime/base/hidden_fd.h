/* barrow's own descriptors. They take high numbers, so that the program gets the low ones it
 * expects; and they move when the program names one in dup2. */
#pragma once
#include "runtime/base/list.h"

struct hidden_fd {
    _Atomic int number;
    _Atomic int writers; /* a move waits for them, or they would write to the program's file */
    bool open;
    void (*moved)(struct hidden_fd *hidden, int old_number); /* both numbers are open meanwhile */
    struct link link;
};

/* These return 0 or minus the errno. The first takes over a new descriptor, or passes on the
 * failure to make one. */
long hidden_fd_adopt(struct hidden_fd *hidden, long fd);
long hidden_fd_duplicate(struct hidden_fd *hidden, int fd);

void hidden_fd_close(struct hidden_fd *hidden);

/* A system call whose first argument is the descriptor, wherever that is. */
long hidden_fd_call(struct hidden_fd *hidden, long number, long second, long third);
long hidden_fd_write(struct hidden_fd *hidden, const void *bytes, size_t length);
long hidden_fd_read_start(struct hidden_fd *hidden, void *bytes, size_t length);

/* Makes the same number mean the file of `fd`, and closes `fd`. A move at that moment undoes it. */
void hidden_fd_replace(struct hidden_fd *hidden, int fd);

/* The lowest hidden number that is at least `from`, or -1. */
long hidden_fd_next(unsigned from);

bool hidden_fd_is(int fd);

/* Frees the number if it is hidden. False if there is nowhere to move to. */
bool hidden_fd_vacate(int fd);

/* Forking holds the list still, so that the child can close them all. */
void hidden_fds_freeze(void);
void hidden_fds_thaw(void);
void hidden_fds_close_all(void);
