/* What kind of call each number is. calls.def has the rows. */
#pragma once
#include "interpose/thread.h"

/* Newer than some systems' headers. */
#ifndef SYS_cachestat
#define SYS_cachestat 451
#endif
#ifndef SYS_fchmodat2
#define SYS_fchmodat2 452
#endif
#ifndef SYS_futex_wake
#define SYS_futex_wake 454
#define SYS_futex_wait 455
#define SYS_futex_requeue 456
#endif
#ifndef SYS_lsm_set_self_attr
#define SYS_lsm_set_self_attr 460
#endif
#ifndef SYS_setxattrat
#define SYS_setxattrat 463
#define SYS_getxattrat 464
#define SYS_listxattrat 465
#define SYS_removexattrat 466
#endif

enum { CALL_COUNT = 472 };

struct call_kind {
    long (*handler)(struct thread *t);
    bool private_matter; /* its result cannot tell the G that a signal was sent */
    /* Which argument is the descriptor, the path, the open flags and a tid, counting from 1. */
    uint8_t fd, path, flags, tid;
    uint8_t lane; /* enum lane_kind */
    bool creates; /* returns a new descriptor */
};

const struct call_kind *call_kind_of(const struct thread *t);
const char *call_name(long number);
