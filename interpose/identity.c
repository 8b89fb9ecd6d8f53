/* Which thread is which: tids, names, and the addresses that a thread registers. */
#include "interpose/handlers.h"
#include "interpose/program.h"
#include "runtime/poke.h"

#include <linux/futex.h>
#include <linux/prctl.h>

static bool is_locked_to(struct g *g, void *tid) {
    struct m *m = PEEK(g->locked_m);
    return m && m->tid == *(int *)tid;
}

struct thread *thread_find(int tid) {
    struct g *g = g_find(tid);
    if (!g && tid < G_TID_FIRST && PEEK(gs.locked)) g = gs_visit(is_locked_to, &tid);
    return thread_of(g);
}

bool tid_is_ours(int tid) {
    return tid >= G_TID_FIRST || tid == runtime.pid || sys(SYS_tgkill, runtime.pid, tid, 0) == 0;
}

static struct m *any_clean_m(void) {
    return !m_self()->tainted ? m_self() : !ms.first->tainted ? ms.first : ms.sysmon;
}

int tid_in_kernel(int tid) {
    if (tid < G_TID_FIRST) return tid;
    lock(&gs.lock);
    struct g *g = g_find(tid);
    tid = !g ? -ESRCH : g->locked_m ? g->locked_m->tid : any_clean_m()->tid;
    unlock(&gs.lock);
    return tid;
}

bool thread_name_get(int tid, char name[16]) {
    lock(&gs.lock);
    struct thread *t = thread_find(tid);
    if (t) memcpy(name, t->g.record.name, sizeof t->g.record.name);
    unlock(&gs.lock);
    return t;
}

/* The first thread's name is the process's, so the kernel is told too. */
bool thread_name_set(int tid, const char *name, size_t length) {
    char kept[16] = {0};
    memcpy(kept, name, MIN(length, sizeof kept - 1));
    lock(&gs.lock);
    struct thread *t = thread_find(tid);
    if (t) memcpy(t->g.record.name, kept, sizeof kept);
    unlock(&gs.lock);
    if (t && tid == runtime.pid)
        poke_errand(ms.first, SYS_prctl, (uint64_t[6]){PR_SET_NAME, (uintptr_t)kept});
    return t;
}

long call_gettid(struct thread *t) { return tid_of(t); }

long call_set_tid_address(struct thread *t) {
    t->tid_word = arguments_of(t)[0];
    return tid_of(t);
}

long call_set_robust_list(struct thread *t) {
    if (arguments_of(t)[1] != sizeof(struct robust_list_head)) return -EINVAL;
    t->robust_list = arguments_of(t)[0];
    return 0;
}

long call_get_robust_list(struct thread *t) {
    const uint64_t *a = arguments_of(t);
    int tid = (int)a[0] ? (int)a[0] : tid_of(t);
    if (!tid_is_ours(tid)) return call_quick(t);
    lock(&gs.lock);
    struct thread *other = thread_find(tid);
    uintptr_t list = other ? other->robust_list : 0;
    unlock(&gs.lock);
    if (!other) return -ESRCH;
    size_t size = sizeof(struct robust_list_head);
    return copy_out(a[2], &size, sizeof size) && copy_out(a[1], &list, sizeof list) ? 0 : -EFAULT;
}

/* The kernel restarts a sequence when it moves an M, but would not know when barrow moves a G. */
long call_rseq(struct thread *t) {
    (void)t;
    return -ENOSYS;
}
