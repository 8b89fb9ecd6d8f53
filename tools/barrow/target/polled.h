/* The descriptors that a poll, select or epoll_wait waits on. A program that gives its reads a
 * timeout waits this way for just one or two. */
#pragma once
#include "target/process.h"

enum { MOST_POLLED = 6 };

struct polled {
    struct {
        int descriptor;
        bool for_writing;
    } all[MOST_POLLED];
    size_t count;
    bool is_sleep; /* a poll or select of nothing */
    bool too_many; /* it is an event loop, and `all` has only some of them */
};

struct polled polled_by(const struct process *process, long number, const uint64_t arg[6]);
