/* A tracer is a kernel thread. A G that attaches is locked. A child that asks to be traced gets the
 * M that forked it, which its G has long left, so requests about it go there as remote calls. */
#include "interpose/state/state.h"
#include "runtime/core/poke.h"

#include <sys/ptrace.h>

enum { REMEMBERED = 256 };

/* Which Gs have forked on which Ms, latest first. Such an M lasts as long as the child. */
static struct {
    struct lock lock;
    struct parent {
        int tid;
        struct m *m;
    } all[REMEMBERED];
} parents PER_PROCESS;

static void bring_forward(struct parent wanted) {
    lock(&parents.lock);
    struct parent moved = wanted;
    for (int i = 0; i < REMEMBERED; i++) {
        struct parent next = parents.all[i];
        parents.all[i] = moved;
        if (!next.tid || (next.tid == wanted.tid && next.m == wanted.m)) break;
        moved = next;
    }
    unlock(&parents.lock);
}

void thread_note_fork(const struct thread *t) {
    bring_forward((struct parent){tid_of(t), m_self()});
}

/* The Ms that may be tracing for the G. The first M was the first G's before barrow woke. */
static int tracers_of(const struct thread *t, struct m *tracers[REMEMBERED + 2]) {
    int count = 0;
    if (t->has_resource) tracers[count++] = m_self();
    lock(&parents.lock);
    for (int i = 0; i < REMEMBERED && parents.all[i].tid; i++)
        if (parents.all[i].tid == tid_of(t)) tracers[count++] = parents.all[i].m;
    unlock(&parents.lock);
    if (tid_of(t) == runtime.pid) tracers[count++] = ms.first;
    return count;
}

static long request_of_tracer(struct thread *t) {
    struct m *tracers[REMEMBERED + 2];
    long result = -ESRCH;
    for (int i = 0, count = tracers_of(t, tracers); i < count && result == -ESRCH; i++) {
        result = tracers[i] == m_self() ? call_quick(t)
                                        : remote_call(tracers[i], SYS_ptrace, arguments_of(t));
        if (i && result != -ESRCH) bring_forward((struct parent){tid_of(t), tracers[i]});
    }
    return result;
}

long call_ptrace(struct thread *t) {
    const uint64_t *a = arguments_of(t);
    if (a[0] == PTRACE_TRACEME) return call_change_state(t);
    if (a[0] != PTRACE_ATTACH && a[0] != PTRACE_SEIZE) return request_of_tracer(t);
    if (tid_is_ours((int)a[1])) return tid_in_kernel((int)a[1]) < 0 ? -ESRCH : -EPERM;
    long moving = thread_move_to_disposable_m(t);
    return moving ? moving : thread_tie_resource(t, a);
}
