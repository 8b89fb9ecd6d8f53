#include "interpose/state/state.h"

#include "runtime/sched/pin.h"

#include <linux/keyctl.h>
#include <linux/mempolicy.h>
#include <sched.h>

static void give_m_back(struct thread *t) { pin_release(&t->g, BARROW_LOCK_ASKED); }

long thread_borrow_m(struct thread *t) {
    if (t->call.cleanup == give_m_back) return 0;
    long moving = call_pin(t, BARROW_LOCK_ASKED);
    if (!moving) t->call.cleanup = give_m_back;
    return moving;
}

void thread_keep_m(struct thread *t, enum barrow_lock reason) {
    ASSERT(t->g.locked_m == m_self());
    pin_self(&t->g, reason);
}

long thread_change_state(struct thread *t, enum barrow_lock reason, const uint64_t a[6]) {
    long moving = thread_borrow_m(t);
    if (moving) return moving;
    long result = call_blocking(t, may_sleep(t), number_of(t), a);
    if (result >= 0) thread_keep_m(t, reason);
    return result;
}

long thread_move_to_disposable_m(struct thread *t) {
    if (!m_self()->must_stay || t->g.locked_m || tid_of(t) == runtime.pid) return 0;
    return pin_other(tid_of(t), BARROW_LOCK_RESOURCE) > 0 ? CALL_MOVES : 0;
}

long thread_tie_resource(struct thread *t, const uint64_t a[6]) {
    long result = thread_change_state(t, BARROW_LOCK_RESOURCE, a);
    if (result >= 0) t->has_resource = true;
    if (!call_is_unfinished(result) && !t->has_resource && !t->tid_holds)
        pin_release(&t->g, BARROW_LOCK_RESOURCE); /* it may have moved for this */
    return result;
}

/* A filter that is being installed on every thread may have reached the child already. */
void thread_inherit_attributes(struct thread *child, const struct thread *parent) {
    const struct filter *filter = parent->filter, *none = NULL;
    if (filter) atomic_compare_exchange_strong(&child->filter, &none, filter);
    if (parent->verbatim && (filter || !parent->signals.is_addressed)) child->verbatim = true;
    child->timer_slack = parent->timer_slack;
}

long call_change_state(struct thread *t) {
    return thread_change_state(t, BARROW_LOCK_STATE, arguments_of(t));
}

/* What barrow knows of descriptors, and the netpoller, are about the table that the G has left. */
static void note_own_files(struct thread *t) {
    thread_keep_m(t, BARROW_LOCK_FILE_TABLE);
    t->verbatim = true;
}

/* The table of the only G is its own already, and the Ms must go on sharing it. */
long thread_unshare_files(struct thread *t) {
    if (gs_count() == 1 && !(t->g.record.locks & BARROW_LOCK_FILE_TABLE)) return 0;
    long result = thread_borrow_m(t);
    if (!result) result = sys(SYS_unshare, CLONE_FILES);
    if (!result) note_own_files(t);
    return result;
}

long call_unshare(struct thread *t) {
    COPY_ARGUMENTS(a, t);
    if (gs_count() == 1 && !(t->g.record.locks & PIN_INHERITED))
        a[0] &= ~(uint64_t)(CLONE_FILES | CLONE_FS | CLONE_VM | CLONE_SIGHAND | CLONE_THREAD);
    if (!a[0]) return 0;
    long result = thread_change_state(t, BARROW_LOCK_STATE, a);
    if (result == 0 && (a[0] & CLONE_FILES)) note_own_files(t);
    return result;
}

/* The kernel lets only a thread with a working folder of its own enter a mount namespace. That is
 * true of the only G, but not of its M. */
long call_setns(struct thread *t) {
    const uint64_t *a = arguments_of(t);
    long result = call_change_state(t);
    if (result != -EINVAL || gs_count() > 1 || (a[1] && !(a[1] & CLONE_NEWNS))) return result;
    if (sys(SYS_unshare, CLONE_FS) == 0) thread_keep_m(t, BARROW_LOCK_STATE);
    return call_quick(t);
}

long call_personality(struct thread *t) {
    uint32_t wanted = (uint32_t)arguments_of(t)[0];
    bool stays = wanted == UINT32_MAX || (!t->filter && wanted == sys(SYS_personality, UINT32_MAX));
    return stays ? call_quick(t) : call_change_state(t);
}

/* libnuma sets the default policy merely to see whether it may. */
long call_set_mempolicy(struct thread *t) {
    int mode = -1;
    if ((int)arguments_of(t)[0] == MPOL_DEFAULT && !t->filter) sys(SYS_get_mempolicy, &mode);
    return mode == MPOL_DEFAULT ? call_quick(t) : call_change_state(t);
}

/* Keyrings are credentials, and one that is named for the first time is made for the caller. */
long call_keys(struct thread *t) {
    const uint64_t *a = arguments_of(t);
    bool is_control = number_of(t) == SYS_keyctl;
    int operation = is_control ? (int)a[0] : -1;
    int keyring = (int)a[number_of(t) == SYS_add_key ? 4 : !is_control ? 3 : operation ? 2 : 1];
    bool links = !is_control || operation == KEYCTL_GET_KEYRING_ID || operation == KEYCTL_LINK ||
                 operation == KEYCTL_GET_PERSISTENT;
    if (operation == KEYCTL_JOIN_SESSION_KEYRING || operation == KEYCTL_SET_REQKEY_KEYRING ||
        operation == KEYCTL_ASSUME_AUTHORITY ||
        (links && (keyring == KEY_SPEC_THREAD_KEYRING || keyring == KEY_SPEC_PROCESS_KEYRING)))
        return call_change_state(t);
    return call_may_sleep(t);
}

long thread_reserve_m(struct thread *t, int tid) {
    if (!tid || tid == tid_of(t)) {
        long moving = thread_move_to_disposable_m(t);
        if (!moving) moving = call_pin(t, BARROW_LOCK_RESOURCE);
        t->has_resource = true;
        return moving ? moving : m_self()->tid;
    }
    struct thread *other = thread_lock(tid);
    if (other) {
        other->has_resource = true;
        tid = tid_of(other);
    }
    if (other) thread_unlock(other);
    return other ? pin_other(tid, BARROW_LOCK_RESOURCE) : -ESRCH;
}

bool thread_translate(const struct thread *t, uint64_t *argument) {
    int tid = (int)*argument;
    if (tid <= 0) return true;
    tid = tid == tid_of(t) ? m_self()->tid : tid_in_kernel(tid);
    *argument = (uint64_t)tid;
    return tid > 0;
}

long call_about_thread(struct thread *t) {
    COPY_ARGUMENTS(a, t);
    if (!thread_translate(t, &a[call_kind_of(t)->tid - 1])) return -ESRCH;
    return call_at_once(number_of(t), a);
}

/* These want what all threads share, and may fault in pages of it. */
long call_about_process(struct thread *t) {
    COPY_ARGUMENTS(a, t);
    if (!thread_translate(t, &a[0]) || (number_of(t) == SYS_kcmp && !thread_translate(t, &a[1])))
        return -ESRCH;
    return call_blocking(t, may_sleep(t), number_of(t), a);
}
