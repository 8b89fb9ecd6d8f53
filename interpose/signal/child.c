/* SIGCHLD: the thread that it is for, and the waits that it ends.
 *
 * No M lets the kernel discard it, so each one passes through here. Several may have merged, so a
 * waiter that leaves looks for another child that is ready, and wakes that one's waiters. */
#include "interpose/signal/signal.h"
#include "runtime/base/sandbox.h"

#include <sys/wait.h>

enum { PARENTS = 1 << 12, LISTS = 256 };

static struct {
    _Atomic uint64_t parents[PARENTS]; /* a child's pid and its parent's tid; the latest wins */
    _Atomic int forking;               /* a child may end before its parent has noted it */

    struct lock lock; /* guards the lists */
    struct list for_any, for_one[LISTS];
    _Atomic unsigned waiters;
} children PER_PROCESS;

void child_begins(struct thread *t) {
    /* The first G's M would otherwise catch it, perhaps only after the parent's wait had ended. */
    if (&t->g != gs.first) signals_leave_unheard(t, SIGNAL_BIT(SIGCHLD));
    STORE(process_signals.has_children, true);
    children.forking = tid_of(t);
}

void child_has_begun(const struct thread *t, long pid) {
    int tid = tid_of(t);
    if (pid > 0) children.parents[pid % PARENTS] = (uint64_t)pid << 32 | (uint32_t)tid;
    atomic_compare_exchange_strong(&children.forking, &tid, 0);
}

int child_parent(int pid) {
    int forking = children.forking;
    uint64_t entry = children.parents[(unsigned)pid % PARENTS];
    return (int)(entry >> 32) == pid ? (int)entry : forking;
}

/* The first thread takes over from a parent that has exited. */
void children_visit(int tid, void (*visit)(int pid, void *), void *argument) {
    for (size_t i = 0; i < PARENTS; i++) {
        uint64_t entry = children.parents[i];
        int pid = (int)(entry >> 32), parent = (int)entry;
        if (pid && (parent == tid || (tid == runtime.pid && tid_in_kernel(parent) < 0)) &&
            sys(SYS_waitid, P_PID, pid, &(siginfo_t){0}, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0)
            visit(pid, argument);
    }
}

static struct list *list_for(int pid) {
    return pid ? &children.for_one[(unsigned)pid % LISTS] : &children.for_any;
}

void child_waiter_join(struct thread *t, int pid) {
    t->wait.child.pid = pid;
    lock(&children.lock);
    list_append(list_for(pid), &t->wait.child.link);
    children.waiters++;
    unlock(&children.lock);
}

/* Wakes those that wait for that child, or all for 0. */
static bool wake_waiters(struct list *list, int pid) {
    bool any = false;
    FOR_EACH (t, list, struct thread, wait.child.link) {
        if (pid && t->wait.child.pid != pid) continue;
        g_wake_behind(&t->g);
        any = true;
    }
    return any;
}

/* 0 if none is ready, and -1 if that cannot be told. */
static int next_ready_child(void) {
    siginfo_t info = {0};
    if (!sandbox_allows(SYS_waitid)) return -1;
    return sys(SYS_waitid, P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT, NULL) ? -1 : info.si_pid;
}

/* A ready child that nobody waits for hides any others. */
void children_changed(int pid) {
    if (!children.waiters) return;
    int ready = next_ready_child();
    lock(&children.lock);
    wake_waiters(&children.for_any, 0);
    if (pid > 0) wake_waiters(list_for(pid), pid);
    if (pid < 0 || ready < 0 || (ready && !wake_waiters(list_for(ready), ready)))
        for (int i = 0; i < LISTS; i++) wake_waiters(&children.for_one[i], 0);
    unlock(&children.lock);
}

void child_waiter_leave(struct thread *t) {
    lock(&children.lock);
    list_remove(list_for(t->wait.child.pid), &t->wait.child.link);
    children.waiters--;
    unlock(&children.lock);
}
