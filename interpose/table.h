/* What kind of call each number is. calls.def has the rows. */
#pragma once
#include "interpose/numbers.h"
#include "interpose/thread.h"

enum { CALL_COUNT = 472 };

struct call_kind {
    long (*handler)(struct thread *t);
    bool private_matter; /* its result cannot tell the G that a signal was sent */
    /* Which argument is the descriptor, the path, the open flags and a tid, counting from 1. */
    uint8_t fd, path, flags, tid;
    uint8_t lane; /* enum lane_kind */
    bool creates; /* returns a new descriptor */
};

void call_kinds_start(void);
const struct call_kind *call_kind_of(const struct thread *t);
const char *call_name(long number);
