/* Descriptors that stand for one thread. The kernel knows only Ms, so the G gets one to itself. */
#include "interpose/fd/fd.h"
#include "interpose/process/process.h"
#include "interpose/state/state.h"

#include <linux/perf_event.h>

/* A counter follows a kernel thread. Programs often try for one and are refused. */
long call_perf_event_open(struct thread *t) {
    COPY_ARGUMENTS(a, t);
    int tid = (int)a[1];
    if (tid < 0 || (a[4] & PERF_FLAG_PID_CGROUP) || (tid && !tid_is_ours(tid)))
        return call_may_sleep(t);
    if (!tid || tid == tid_of(t)) {
        a[1] = 0;
        long fd = thread_tie_resource(t, a);
        return fd < 0 ? fd : descriptor_created(t, fd);
    }
    long kernel_tid = thread_reserve_m(t, tid);
    if (kernel_tid < 0) return kernel_tid;
    a[1] = (uint64_t)kernel_tid;
    return descriptor_created(t, call_at_once(SYS_perf_event_open, a));
}

/* Such a descriptor signals a kernel thread, and reports its end, which a locked G's M shares. */
long call_pidfd_open(struct thread *t) {
    enum { OF_THREAD = 0200 };
    COPY_ARGUMENTS(a, t);
    int tid = (int)a[0];
    if (tid >= G_TID_FIRST || (tid == runtime.pid && (a[1] & OF_THREAD) && gs.first)) {
        long kernel_tid = a[1] & OF_THREAD ? thread_address(tid) : tid_in_kernel(tid);
        if (kernel_tid < 0) return kernel_tid;
        a[0] = (uint64_t)kernel_tid;
    }
    return descriptor_created(t, call_at_once(SYS_pidfd_open, a));
}
