/* glibc has every thread repeat a set-id call: it signals the others, waits for their handlers, and
 * then makes the call itself. Ms are not Gs, and a second setuid(0) can change more than the first,
 * so the first call of such a round goes to every M, and the rest are given its result. Only
 * the last waits for the Ms, one of which may be stalled. */
#include "interpose/state/credentials.h"

#include "interpose/state/state.h"
#include "runtime/core/poke.h"

#include <linux/capability.h>

/* glibc runs one round at a time. */
static struct {
    struct lock lock;
    int leader; /* the tid of the G that sent the signals, or 0 */
    bool decided;
    long number, result;
} set_id_round PER_PROCESS;

void credentials_round_begins(struct thread *t) {
    lock(&set_id_round.lock);
    if (set_id_round.leader != tid_of(t)) set_id_round.decided = false;
    set_id_round.leader = tid_of(t);
    unlock(&set_id_round.lock);
}

static long change_everywhere(struct thread *t) {
    lock(&set_id_round.lock);
    if (!set_id_round.decided || set_id_round.number != number_of(t)) {
        set_id_round.number = number_of(t);
        set_id_round.result = remote_call_all(number_of(t), arguments_of(t));
    }
    if (set_id_round.leader == tid_of(t)) set_id_round.leader = 0;
    set_id_round.decided = set_id_round.leader;
    long result = set_id_round.result;
    bool is_last = !set_id_round.leader;
    unlock(&set_id_round.lock);
    remote_call_serve(m_self());
    if (is_last) remote_call_await_all();
    return result;
}

/* All that a set-id call or capset can change, but for the list of groups. */
struct identity {
    uint32_t users[4], groups[4];
    struct __user_cap_data_struct capabilities[_LINUX_CAPABILITY_U32S_3];
};

static struct identity identity_of_m(void) {
    struct identity own = {0};
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    sys(SYS_getresuid, &own.users[0], &own.users[1], &own.users[2]);
    sys(SYS_getresgid, &own.groups[0], &own.groups[1], &own.groups[2]);
    own.users[3] = (uint32_t)sys(SYS_setfsuid, -1);
    own.groups[3] = (uint32_t)sys(SYS_setfsgid, -1);
    sys(SYS_capget, &header, own.capabilities);
    return own;
}

static long change_if_different(struct thread *t, const uint64_t a[6]) {
    long moving = thread_borrow_m(t);
    if (moving) return moving;
    struct identity before = identity_of_m();
    long result = call_at_once(number_of(t), a);
    struct identity after = identity_of_m();
    if (memcmp(&before, &after, sizeof before)) thread_keep_m(t, BARROW_LOCK_STATE);
    return result;
}

/* A filter might kill the G for looking. Every success then counts as a change. */
static bool may_look(const struct thread *t) {
    return !t->filter && !sandbox_refuses(SYS_getresuid) && !sandbox_refuses(SYS_getresgid) &&
           !sandbox_refuses(SYS_capget);
}

long credentials_change(struct thread *t, const uint64_t a[6]) {
    long number = number_of(t);
    if (gs_count() == 1) {
        long result = remote_call_all(number, a);
        remote_call_await_all();
        return result;
    }
    if (number == SYS_prctl || number == SYS_setgroups || !may_look(t) || thread_has_state(t))
        return thread_change_state(t, BARROW_LOCK_STATE, a);
    return change_if_different(t, a);
}

long call_set_id(struct thread *t) {
    uintptr_t site = registers_pc(registers_of(t));
    if (is_in_glibc(site) && !range_has(interpose.glibc.syscall_function, site))
        return change_everywhere(t);
    return credentials_change(t, arguments_of(t));
}

long call_set_file_id(struct thread *t) {
    bool only_asks = (uint32_t)arguments_of(t)[0] == UINT32_MAX;
    return only_asks ? call_quick(t) : credentials_change(t, arguments_of(t));
}

/* The kernel writes the version that it prefers into a header that it does not know. */
long call_capabilities(struct thread *t) {
    COPY_ARGUMENTS(a, t);
    struct __user_cap_header_struct header;
    if (!copy_in(&header, a[0], sizeof header) || (header.version != _LINUX_CAPABILITY_VERSION_1 &&
                                                   header.version != _LINUX_CAPABILITY_VERSION_2 &&
                                                   header.version != _LINUX_CAPABILITY_VERSION_3))
        return call_quick(t);
    a[0] = (uintptr_t)&header;
    if (header.pid == tid_of(t)) header.pid = 0;
    if (number_of(t) == SYS_capset) return header.pid ? -EPERM : credentials_change(t, a);
    if (header.pid > 0 && (header.pid = tid_in_kernel(header.pid)) < 0) return -ESRCH;
    return call_at_once(SYS_capget, a);
}
