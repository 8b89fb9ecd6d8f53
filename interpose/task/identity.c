/* Which thread is which: ids, names, and where it was created. */
#include "interpose/arch/program.h"
#include "interpose/task/task.h"
#include "runtime/core/poke.h"

#include <linux/prctl.h>

static bool is_locked_to(struct g *g, void *tid) {
    struct m *m = PEEK(g->locked_m);
    bool found = m && m->tid == *(int *)tid;
    if (found) *(int *)tid = g->record.tid;
    return found;
}

struct thread *thread_lock(int tid) {
    struct g *g = g_lock(tid);
    if (!g && tid < G_TID_FIRST && PEEK(gs.locked) && gs_visit(is_locked_to, &tid)) g = g_lock(tid);
    return thread_of(g);
}

bool tid_is_ours(int tid) {
    return tid >= G_TID_FIRST || tid == runtime.pid || sys(SYS_tgkill, runtime.pid, tid, 0) == 0;
}

static struct m *any_clean_m(void) {
    return !m_self()->has_private_state   ? m_self()
           : !ms.first->has_private_state ? ms.first
                                          : ms.sysmon;
}

int tid_in_kernel(int tid) {
    if (tid < G_TID_FIRST) return tid;
    struct g *g = g_lock(tid);
    const struct m *m = g ? g->locked_m : NULL;
    tid = !g ? -ESRCH : m ? m->tid : any_clean_m()->tid;
    if (g) g_unlock(g);
    return tid;
}

int tid_for_program(int kernel_tid) {
    const struct thread *t = kernel_tid > 0 ? thread_lock(kernel_tid) : NULL;
    if (!t) return kernel_tid;
    int tid = tid_of(t);
    thread_unlock(t);
    return tid;
}

bool thread_name_get(int tid, char name[16]) {
    struct thread *t = thread_lock(tid);
    if (t) memcpy(name, t->g.record.name, sizeof t->g.record.name);
    if (t) thread_unlock(t);
    return t;
}

/* The first thread's name is the process's, so the kernel is told too. */
bool thread_name_set(int tid, const char *name, size_t length) {
    char kept[16] = {0};
    memcpy(kept, name, MIN(length, sizeof kept - 1));
    struct thread *t = thread_lock(tid);
    if (t) memcpy(t->g.record.name, kept, sizeof kept);
    if (t) thread_unlock(t);
    if (t && tid == runtime.pid)
        remote_call(ms.first, SYS_prctl, (uint64_t[6]){PR_SET_NAME, (uintptr_t)kept});
    return t;
}

struct creation thread_creation(void) {
    struct creation creation;
    bool found = copy_in(&creation, cpu_thread_pointer() + (uintptr_t)interpose.creation_offset,
                         sizeof creation);
    return found ? creation : (struct creation){0};
}
