#include "interpose/futex/kernel_tid.h"

#include "interpose/memory/shared_memory.h"
#include "interpose/state/state.h"
#include "interpose/task/request.h"
#include "interpose/task/tcb.h"
#include "runtime/sched/pin.h"

#include <linux/futex.h>

/* The kernel walks this list when the process dies, and passes over the entries of private mutexes,
 * whose tids it does not know. */
static void show_robust_list(uintptr_t head) {
    sys(SYS_set_robust_list, head, sizeof(struct robust_list_head));
}

/* Only the end of its kernel thread passes on a PI mutex whose owner has died. */
static long begin(struct thread *t, uintptr_t mutex) {
    if (!memory_is_shared(mutex)) return 0;
    long moving = mutex & 1 ? thread_move_to_disposable_m(t) : 0;
    if (!moving) moving = call_pin(t, BARROW_LOCK_RESOURCE);
    if (moving) return moving;
    if (!t->tid_holds++) show_robust_list(t->robust_list);
    tcb_set_tid(m_self()->tid);
    return 1;
}

/* The first G may have locked a mutex before barrow woke, so its M keeps the list, and it may drop
 * a hold that it never took. */
static long end(struct thread *t, uint32_t dropped) {
    tcb_set_tid(tid_of(t));
    t->tid_holds -= MIN(dropped, t->tid_holds);
    if (t->tid_holds) return 0;
    if (m_self() != ms.first) show_robust_list(0);
    if (!t->has_resource) pin_release(&t->g, BARROW_LOCK_RESOURCE);
    return 0;
}

long kernel_tid_request(struct thread *t, int request, long number) {
    return request == REQUEST_KERNEL_TID_BEGIN ? begin(t, (uintptr_t)number)
                                               : end(t, (uint32_t)number);
}

void kernel_tid_exit(struct thread *t) {
    if (t->tid_holds) show_robust_list(0);
}
