/* fork, exec and exit. A child is an ordinary process with one kernel thread: it gets the G's
 * registers, mask and handlers for real, and barrow lies dormant in it. */
#include "interpose/process/process.h"
#include "interpose/fd/fd.h"
#include "interpose/futex/futex.h"
#include "interpose/signal/desk.h"
#include "interpose/state/state.h"
#include "runtime/base/pool.h"
#include "runtime/monitor/status.h"

#include <linux/fcntl.h>
#include <linux/prctl.h>
#include <unistd.h>

/* All that a child needs, since one that shares the memory must not touch barrow's. */
struct child {
    _Alignas(64) char vectors[VECTORS_LARGEST];
    _Alignas(16) char stack[8 << 10];
    ucontext_t context;
    struct action actions[SIGNALS + 1];
    uint64_t flags, timer_slack;
    char name[16];
};

static void child_prepare(struct child *child, struct thread *t, uint64_t flags, uintptr_t stack) {
    struct barrow_registers registers = *registers_of(t);
    registers_set_result(&registers, 0);
    registers_pass_call(&registers);
    if (stack) registers_set_sp(&registers, stack);
    bool keeps_alternate =
        (flags & (CLONE_VM | CLONE_VFORK)) != CLONE_VM && t->signals.alternate.ss_size;
    child->context = (ucontext_t){.uc_stack = keeps_alternate ? t->signals.alternate
                                                              : (stack_t){.ss_flags = SS_DISABLE}};
    registers_to_context(&child->context.uc_mcontext, &registers);
    context_set_vectors(&child->context.uc_mcontext, child->vectors);
    child->context.uc_sigmask.__val[0] = t->signals.mask;
    vectors_save_frame(child->vectors);
    vectors_load_frame(child->vectors);
    actions_copy(child->actions);
    child->flags = flags;
    child->timer_slack = t->timer_slack;
    memcpy(child->name, t->g.record.name, sizeof child->name);
}

static NORETURN void child_run(void *argument) {
    struct child *child = argument;
    interpose.leave_process(!(child->flags & CLONE_VM));
    if (!(child->flags & CLONE_VM)) {
        code_guard = (struct code_guard){0};
        desk_inherit();
        if (!(child->flags & CLONE_FILES)) hidden_fds_close_all();
        status_unmap();
    }
    if (!(child->flags & CLONE_SIGHAND))
        actions_restore(child->actions, !(child->flags & CLONE_CLEAR_SIGHAND));
    sys(SYS_prctl, PR_SET_NAME, child->name);
    if (child->timer_slack) sys(SYS_prctl, PR_SET_TIMERSLACK, child->timer_slack);
    real_sigreturn(&child->context);
}

static long child_start(struct thread *t, struct clone_args *request, struct child *child) {
    request->stack = (uintptr_t)child->stack;
    request->stack_size = sizeof child->stack;
    uint64_t by_structure[6] = {(uintptr_t)request, sizeof *request};
    uint64_t by_registers[6] = {request->flags, request->stack + request->stack_size,
                                request->parent_tid, request->child_tid, request->tls};
    return number_of(t) == SYS_clone3 ? clone_and_run(SYS_clone3, by_structure, child_run, child)
                                      : clone_and_run(SYS_clone, by_registers, child_run, child);
}

static long child_start_copying(struct thread *t, struct clone_args *request, struct child *child) {
    lock(&code_guard.lock);
    hidden_fds_freeze();
    long pid = child_start(t, request, child);
    hidden_fds_thaw();
    unlock(&code_guard.lock);
    return pid;
}

static void count_sharer(int change) {
    lock(&code_guard.lock);
    code_guard.sharers += (unsigned)change;
    unlock(&code_guard.lock);
}

long process_create(struct thread *t, struct clone_args request, uintptr_t stack) {
    struct child *child = memory_take(sizeof *child);
    if (!child) return -ENOMEM;
    child_prepare(child, t, request.flags, stack);
    bool shares = request.flags & CLONE_VM;
    m_self()->has_forked = true;
    thread_note_fork(t);
    if (!shares) desk_open();
    child_begins(t);
    descriptors_shared();
    handoff_begin(&t->g, releases(t));
    uint64_t mask = m_mask(SIG_SETMASK, ~0UL);
    if (shares) count_sharer(1);
    long pid = shares ? child_start(t, &request, child) : child_start_copying(t, &request, child);
    child_has_begun(t, pid);
    /* There is no telling when any other child has stopped using the memory. */
    bool still_shares = shares && pid > 0 && !(request.flags & CLONE_VFORK);
    if (still_shares) futex_note_sharer();
    if (shares && !still_shares) count_sharer(-1);
    m_mask(SIG_SETMASK, mask);
    handoff_end(&t->g);
    descriptors_shared();
    if (!still_shares) memory_give(child, sizeof *child);
    return pid;
}

static void log_summary_once(void) {
    static _Atomic bool logged PER_PROCESS;
    if (interpose.summary && !atomic_exchange(&logged, true)) status_log_summary();
}

void process_exit(int status) {
    log_summary_once();
    for (;;) sys(SYS_exit_group, status);
}

long call_exit_group(struct thread *t) { process_exit((int)arguments_of(t)[0]); }

/* The new program inherits the kernel thread's mask and pending signals. The first G takes along
 * what else the first thread has, such as its parent-death signal. */
long call_exec(struct thread *t) {
    const uint64_t *a = arguments_of(t);
    long result = &t->g == gs.first ? thread_borrow_m(t) : 0;
    if (result) return result;
    if (interpose.summary && (number_of(t) == SYS_execveat || sys(SYS_access, a[0], X_OK) == 0))
        log_summary_once();
    actions_show_ignored(true);
    handoff_begin(&t->g, releases(t));
    uint64_t lent = signals_lend(t, ~0UL), mask = m_mask(SIG_SETMASK, t->signals.mask);
    result = call_in_kernel(t, number_of(t), a);
    m_mask(SIG_SETMASK, mask);
    signals_reclaim(t, lent);
    handoff_end(&t->g);
    actions_show_ignored(false);
    return result;
}
