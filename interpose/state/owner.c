/* The thread that a descriptor sends its signals to. The kernel is given that thread's M. */
#include "interpose/state/state.h"

#include <fcntl.h>

static long name_for_kernel(int fd, struct f_owner_ex *owner) {
    bool is_ours = owner->type != F_OWNER_PGRP && owner->pid > 0 && tid_is_ours(owner->pid);
    bool names_thread = owner->type == F_OWNER_TID || owner->pid != runtime.pid;
    /* Every M lets in the signal for urgent data, so only this way does it come in order. */
    bool is_urgent = signals_handled & SIGNAL_BIT(POKE_SIGNAL);
    if (!is_ours || !(names_thread || is_urgent)) return 0;
    if (sys(SYS_fcntl, fd, F_GETFD) < 0) return -EBADF;
    long m_tid = thread_address(owner->pid);
    if (m_tid < 0 && names_thread && owner->pid != runtime.pid) return m_tid;
    if (m_tid > 0) owner->pid = (int)m_tid;
    return 0;
}

static long set_owner(struct thread *t, int fd, struct f_owner_ex owner) {
    long error = name_for_kernel(fd, &owner);
    if (error) return error;
    COPY_ARGUMENTS(a, t);
    a[2] = a[1] == F_SETOWN ? (uint64_t)owner.pid : (uintptr_t)&owner;
    return call_at_once(SYS_fcntl, a);
}

static long get_owner(struct thread *t) {
    COPY_ARGUMENTS(a, t);
    struct f_owner_ex owner = {0};
    a[2] = (uintptr_t)&owner;
    long result = call_at_once(SYS_fcntl, a);
    if (result < 0) return result;
    if (owner.type == F_OWNER_TID) owner.pid = tid_for_program(owner.pid);
    return copy_out(arguments_of(t)[2], &owner, sizeof owner) ? 0 : -EFAULT;
}

long call_signal_owner(struct thread *t) {
    const uint64_t *a = arguments_of(t);
    struct f_owner_ex owner = {F_OWNER_PID, (int)a[2]};
    if ((int)a[1] == F_GETOWN_EX) return get_owner(t);
    if ((int)a[1] == F_SETOWN_EX &&
        (!copy_in(&owner, a[2], sizeof owner) || (unsigned)owner.type > F_OWNER_PGRP))
        return call_quick(t);
    return set_owner(t, (int)a[0], owner);
}

long call_socket_owner(struct thread *t) {
    const uint64_t *a = arguments_of(t);
    struct f_owner_ex owner = {F_OWNER_PID, 0};
    if (!copy_in(&owner.pid, a[2], sizeof owner.pid)) return -EFAULT;
    return name_for_kernel((int)a[0], &owner) ?: sys(SYS_ioctl, a[0], a[1], &owner.pid);
}
