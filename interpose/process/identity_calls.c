/* A thread's id, and the addresses that it registers with the kernel. */
#include "interpose/memory/stack_age.h"
#include "interpose/process/process.h"
#include "interpose/task/rseq.h"

#include <linux/futex.h>

long call_gettid(struct thread *t) { return tid_of(t); }

long call_set_tid_address(struct thread *t) {
    t->tid_word = arguments_of(t)[0];
    return tid_of(t);
}

long call_set_robust_list(struct thread *t) {
    if (arguments_of(t)[1] != sizeof(struct robust_list_head)) return -EINVAL;
    if (!t->robust_list) stack_age_begin(t);
    t->robust_list = arguments_of(t)[0];
    return 0;
}

long call_get_robust_list(struct thread *t) {
    const uint64_t *a = arguments_of(t);
    int tid = (int)a[0] ? (int)a[0] : tid_of(t);
    if (!tid_is_ours(tid)) return call_quick(t);
    struct thread *other = thread_lock(tid);
    uintptr_t list = other ? other->robust_list : 0;
    if (other) thread_unlock(other);
    if (!other) return -ESRCH;
    size_t size = sizeof(struct robust_list_head);
    return copy_out(a[2], &size, sizeof size) && copy_out(a[1], &list, sizeof list) ? 0 : -EFAULT;
}

/* The M has the G's area, if any, so the kernel's answer is the right one. */
long call_rseq(struct thread *t) {
    const uint64_t *a = arguments_of(t);
    if (interpose.rseq_is_glibcs) return -EINVAL;
    rseq_attach(t);
    long result = call_quick(t);
    if (result < 0) return result;
    t->rseq = (struct rseq_registration){0};
    if (a[2] & RSEQ_UNREGISTER) return 0;
    t->rseq = (struct rseq_registration){a[0], (uint32_t)a[1], (uint32_t)a[3], true};
    STORE(t->g.marks_m, true);
    return 0;
}
