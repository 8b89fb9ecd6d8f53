/* Calls are posted under ms.lock, and an M serves them under it before it starts another or exits.
 * So a new M either inherits the effect or is asked too. */
#include "runtime/core/remote_call.h"

#include "runtime/core/poke.h"

#include <linux/futex.h>

struct remote_call {
    long number;
    uint64_t arguments[6];
    _Atomic long result;
    _Atomic uint32_t outstanding;
};

static struct remote_call for_all PER_PROCESS;

static long make(const struct remote_call *call) {
    const uint64_t *a = call->arguments;
    return sys(call->number, a[0], a[1], a[2], a[3], a[4], a[5]);
}

static void serve(struct remote_call *call) {
    call->result = make(call);
    if (--call->outstanding == 0) sys(SYS_futex, &call->outstanding, FUTEX_WAKE_PRIVATE, INT32_MAX);
}

void remote_call_serve(struct m *m) {
    if (PEEK(m->owes_call_for_all) && atomic_exchange(&m->owes_call_for_all, false))
        serve(&for_all);
    struct remote_call *call = PEEK(m->remote_call) ? atomic_exchange(&m->remote_call, NULL) : NULL;
    if (call) serve(call);
}

static void send(const struct m *m) { sys(SYS_tgkill, runtime.pid, m->tid, POKE_SIGNAL); }

static void await(struct remote_call *call) {
    struct timespec patience = timespec_of(POKE_LOST_AFTER);
    for (uint32_t left; (left = call->outstanding);) {
        if (sys(SYS_futex, &call->outstanding, FUTEX_WAIT_PRIVATE, left, &patience) != -ETIMEDOUT)
            continue;
        lock(&ms.lock);
        FOR_EACH (m, &ms.all, struct m, link)
            if (m->remote_call || m->owes_call_for_all) send(m);
        unlock(&ms.lock);
    }
}

/* False if the M has yet to make an earlier one. */
static bool post(struct m *target, struct remote_call *call) {
    bool is_taken = false;
    lock(&ms.lock);
    FOR_EACH (m, &ms.all, struct m, link) {
        if (m != target || (is_taken = m->remote_call)) continue;
        call->outstanding = 1;
        m->remote_call = call;
    }
    unlock(&ms.lock);
    return !is_taken;
}

long remote_call(struct m *m, long number, const uint64_t arguments[6]) {
    struct remote_call call = {.number = number, .result = -ESRCH};
    memcpy(call.arguments, arguments, sizeof call.arguments);
    if (m == m_self()) return make(&call);
    while (!post(m, &call)) clock_pause(100 * MICROSECOND);
    if (call.outstanding) send(m);
    await(&call);
    return call.result;
}

void remote_call_await_all(void) { await(&for_all); }

long remote_call_all(long number, const uint64_t arguments[6]) {
    for (lock(&ms.lock); for_all.outstanding; lock(&ms.lock)) {
        unlock(&ms.lock);
        await(&for_all);
    }
    for_all.number = number;
    memcpy(for_all.arguments, arguments, sizeof for_all.arguments);
    long result = make(&for_all);
    FOR_EACH (m, &ms.all, struct m, link) {
        if (result < 0 || m == m_self()) continue;
        for_all.outstanding++;
        m->owes_call_for_all = true;
        send(m);
    }
    unlock(&ms.lock);
    return result;
}
