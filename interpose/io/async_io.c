/* io_uring and Linux AIO. A wait holds an M, as any wait for another party does.
 *
 * The kernel cancels a ring's requests when the thread that submitted them exits, so such an M
 * stays. Only a ring that is tied to one thread locks its G. */
#include "interpose/fd/fd.h"
#include "interpose/io/io.h"
#include "interpose/state/state.h"

/* From linux/io_uring.h, which gains some with every release. */
enum {
    SETUP_DISABLED = 1 << 6,
    SETUP_SINGLE_ISSUER = 1 << 12,
    SETUP_REGISTERED_FD_ONLY = 1 << 15,

    ENTER_GET_EVENTS = 1 << 0,
    ENTER_EXTENDED = 1 << 3,
    ENTER_EXTENDED_REGISTERED = 1 << 6,

    REGISTER_ENABLE_RINGS = 12,
    REGISTER_WORKER_AFFINITY = 17,
    REGISTER_RING_FDS = 20,
    REGISTER_OPERATION = INT32_MAX, /* the last bit is a flag */
    REGISTER_TASK_RESTRICTIONS = 11,
    REGISTER_TASK_FILTER = 37,
};

struct ring_parameters {
    uint32_t submissions, completions, flags;
};

struct wait_arguments {
    uint64_t mask;
    uint32_t mask_size, least_wait;
    uint64_t timeout;
};

/* A ring that starts disabled is tied to the thread that enables it, if it is tied at all. */
static _Atomic bool some_ring_awaits_issuer;

long call_io_uring_setup(struct thread *t) {
    const uint64_t *a = arguments_of(t);
    struct ring_parameters ring;
    if (!copy_in(&ring, a[1], sizeof ring)) return call_quick(t);
    uint32_t issuer = ring.flags & (SETUP_SINGLE_ISSUER | SETUP_DISABLED);
    if (issuer == (SETUP_SINGLE_ISSUER | SETUP_DISABLED)) some_ring_awaits_issuer = true;
    if (ring.flags & SETUP_REGISTERED_FD_ONLY) return thread_tie_resource(t, a);
    long fd = issuer == SETUP_SINGLE_ISSUER ? thread_tie_resource(t, a) : call_may_wait(t);
    return fd < 0 ? fd : descriptor_created(t, fd);
}

long call_io_uring_register(struct thread *t) {
    const uint64_t *a = arguments_of(t);
    int operation = (int)(a[1] & REGISTER_OPERATION);
    /* Without a ring, these two confine the calling thread. */
    if ((int)a[0] == -1 &&
        (operation == REGISTER_TASK_RESTRICTIONS || operation == REGISTER_TASK_FILTER))
        return call_change_state(t);
    if (operation == REGISTER_RING_FDS || operation == REGISTER_WORKER_AFFINITY ||
        (operation == REGISTER_ENABLE_RINGS && some_ring_awaits_issuer))
        return thread_tie_resource(t, a);
    return call_may_wait(t);
}

/* The mask is the G's, so the kernel is not given it. */
static long take_mask(struct thread *t, uint64_t *mask, size_t size) {
    long error = call_begins(t) ? signal_mask_replace(t, *mask, size) : 0;
    *mask = 0;
    return error;
}

/* Apart from those of waits, so that a submission is not taken for one. */
static int16_t submission_sleepiness;

long call_io_uring_enter(struct thread *t) {
    COPY_ARGUMENTS(a, t);
    struct wait_arguments wait;
    bool submits = (uint32_t)a[1], waits = (a[3] & ENTER_GET_EVENTS) && (uint32_t)a[2];
    struct admission admission = waits ? may_wait(t) : releases(t);
    long error = 0;
    if (!waits) {
        admission.sleepiness = &submission_sleepiness;
    } else if (!(a[3] & ENTER_EXTENDED)) {
        error = take_mask(t, &a[4], a[5]);
    } else if (!(a[3] & ENTER_EXTENDED_REGISTERED) && a[5] == sizeof wait &&
               copy_in(&wait, a[4], sizeof wait)) {
        a[4] = (uintptr_t)&wait;
        error = take_mask(t, &wait.mask, wait.mask_size);
    }
    if (error) return error;
    if (submits) m_self()->must_stay = true;
    /* A pending signal that the mask lets in ends the wait, but the submission comes first. */
    if (submits && waits && t->signals.mask_is_replaced && signal_interrupts(t))
        return sys(SYS_io_uring_enter, a[0], a[1], 0, a[3], a[4], a[5]);
    return call_blocking(t, admission, SYS_io_uring_enter, a);
}

long call_io_pgetevents(struct thread *t) {
    COPY_ARGUMENTS(a, t);
    struct {
        uint64_t set, size;
    } mask = {0};
    if (a[5] && !copy_in(&mask, a[5], sizeof mask)) return -EFAULT;
    a[5] = 0;
    long error = take_mask(t, &mask.set, mask.size);
    return error ? error : call_blocking(t, may_wait(t), SYS_io_pgetevents, a);
}
