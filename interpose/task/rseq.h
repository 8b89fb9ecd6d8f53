/* Restartable sequences. The kernel restarts one only for the kernel thread that has registered its
 * area. So the M registers a G's area as the G arrives, and unregisters it as the G leaves. barrow
 * stops a G only with a signal, at which the kernel restarts the sequence too. */
#pragma once
#include "interpose/task/task.h"

enum { RSEQ_UNREGISTER = 1 };

static inline long rseq_tell_kernel(const struct rseq_registration *rseq, int flags) {
    return sys(SYS_rseq, rseq->area, rseq->length, flags, rseq->signature);
}

static inline void rseq_attach(struct thread *t) {
    struct rseq_registration *rseq = &t->rseq;
    if (rseq->area && !rseq->is_attached) rseq->is_attached = rseq_tell_kernel(rseq, 0) == 0;
}

static inline void rseq_detach(struct thread *t) {
    if (t->rseq.is_attached) rseq_tell_kernel(&t->rseq, RSEQ_UNREGISTER);
    t->rseq.is_attached = false;
}
