/* How a thread begins and ends. */
#include "interpose/futex/futex.h"
#include "interpose/futex/kernel_tid.h"
#include "interpose/memory/stacks.h"
#include "interpose/process/process.h"
#include "interpose/process/thread_cap.h"
#include "interpose/state/state.h"
#include "interpose/task/rseq.h"
#include "interpose/task/tcb.h"
#include "runtime/sched/pin.h"

static void describe(struct barrow_g *record, const struct thread *parent,
                     const struct clone_args *request, uintptr_t creating_frame) {
    record->creator_tid = tid_of(parent);
    if (interpose.find_callers)
        interpose.find_callers(creating_frame, record->created_by, BARROW_CREATOR_FRAMES);
    memcpy(record->name, parent->g.record.name, sizeof record->name);
    if (!request->stack_size) return;
    record->stack_low = request->stack;
    record->stack_high = request->stack + request->stack_size;
}

static void abandon(struct g *g) {
    g_withdraw(g);
    g_free(g);
}

static long thread_create(struct thread *t, struct clone_args *request, uintptr_t stack) {
    struct creation creation = thread_creation();
    if (creation.start_routine) tcb_note_clone(t, request, stack);
    uint64_t flags = request->flags, needed = CLONE_VM | CLONE_SIGHAND;
    if ((flags & needed) != needed ||
        flags & (CLONE_NEWUSER | CLONE_NEWPID | CLONE_PIDFD | CLONE_CLEAR_SIGHAND) ||
        request->set_tid_size)
        return -EINVAL;
    struct g *g = g_create_within_cap(t);
    if (!g) return -EAGAIN;
    struct thread *child = thread_of(g);
    STORE(child->signals.mask, PEEK(t->signals.mask));
    RELEASE(child->signals.has_mask, true);
    thread_inherit_attributes(child, t);
    if (UNLIKELY(t->g.record.locks & PIN_INHERITED) && !pin_inherit(g, &t->g)) {
        abandon(g);
        return -EAGAIN;
    }
    struct barrow_g *record = &g->record;
    record->registers = *registers_of(t);
    registers_set_result(&record->registers, 0);
    if (stack) registers_set_sp(&record->registers, stack);
    record->fs_base = flags & CLONE_SETTLS ? request->tls : cpu_thread_pointer();
    vectors_save(&g->vectors, VECTORS_CONTROL);
    describe(record, t, request, creation.frame);
    stack_in_use(t, record->fs_base);

    int tid = record->tid;
    if (flags & CLONE_CHILD_CLEARTID) child->tid_word = request->child_tid;
    if (flags & CLONE_CHILD_SETTID) copy_out(request->child_tid, &tid, sizeof tid);
    if (flags & CLONE_PARENT_SETTID) copy_out(request->parent_tid, &tid, sizeof tid);
    g_ready(g, true);
    return tid;
}

static long copy_in_request(struct clone_args *request, uintptr_t address, size_t size) {
    if (size > PAGE) return -E2BIG;
    if (size < CLONE_ARGS_SIZE_VER0) return -EINVAL;
    for (size_t at = sizeof *request; at < size; at++) {
        char unknown;
        if (!copy_in(&unknown, address + at, 1)) return -EFAULT;
        if (unknown) return -E2BIG;
    }
    if (!copy_in(request, address, MIN(size, sizeof *request))) return -EFAULT;
    bool thread_signals_exit = request->flags & CLONE_THREAD && request->exit_signal;
    return !request->stack != !request->stack_size || thread_signals_exit ? -EINVAL : 0;
}

long call_clone(struct thread *t) {
    const uint64_t *a = arguments_of(t);
    struct clone_args request = {0};
    uintptr_t stack = 0;
    if (number_of(t) == SYS_clone3) {
        long error = copy_in_request(&request, a[0], a[1]);
        if (error) return error;
        stack = request.stack + request.stack_size;
    } else if (number_of(t) == SYS_clone) {
        request = (struct clone_args){
            .flags = (uint32_t)a[0], .parent_tid = a[2], .child_tid = a[3], .tls = a[4]};
        stack = a[1];
    } else {
        request.flags = SIGCHLD | (number_of(t) == SYS_vfork ? CLONE_VM | CLONE_VFORK : 0);
    }
    if (!(request.flags & CLONE_THREAD)) return process_create(t, request, stack);
    return thread_create(t, &request, stack);
}

/* Once its tid word is cleared, the thread's stack and TLS may be another's. */
long call_exit(struct thread *t) {
    futex_release_robust(t);
    kernel_tid_exit(t);
    signals_sort_caught(t);
    if (g_withdraw(&t->g)) process_exit((int)arguments_of(t)[0]);
    rseq_detach(t);
    t->rseq.area = 0;
    signals_of_exiting(t);
    futex_release_pi(t);
    if (t->tid_word && copy_out(t->tid_word, &(int){0}, sizeof(int))) futex_wake_one(t->tid_word);
    return CALL_EXITS;
}
