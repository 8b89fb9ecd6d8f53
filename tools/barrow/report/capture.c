#include "report/capture.h"

static struct view view;

void capture_call(struct snapshot *snapshot, long number, const uint64_t arg[6],
                  struct thread *thread) {
    static const enum barrow_wait waits[] = {
        [CALL_FUTEX] = BARROW_WAIT_FUTEX, [CALL_SLEEP] = BARROW_WAIT_SLEEP,
        [CALL_READ] = BARROW_WAIT_READ,   [CALL_WRITE] = BARROW_WAIT_WRITE,
        [CALL_POLL] = BARROW_WAIT_POLL,   [CALL_SIGNAL] = BARROW_WAIT_SIGNAL};
    struct call *call = &thread->call;
    *call = call_describe(&snapshot->mounts, number, arg);
    if (call->socket) snapshot->sockets = sockets_of(&snapshot->process);
    if (call->mount) call->mount->in_use = true;
    thread->wait = call->kind >= CALL_FUTEX ? wait_names[waits[call->kind]] : call_name(number);
}

static void unwind_view(struct snapshot *snapshot, struct thread *thread) {
    const struct trace *trace = unwind(&view);
    uint64_t futex = thread->call.kind == CALL_FUTEX ? thread->call.arg[0] : 0;
    thread->stack = languages_read_thread(snapshot->languages, thread->own_tid, futex, &view, trace,
                                          &thread->language);
    if (thread->language.name) thread->name = thread->language.name;
    thread->trace = trace;
    thread->stack_pointer = view.registers.rsp;
    thread->whole_stack = trace->complete;
    thread->in_coroutine = trace->in_coroutine;
}

void capture_stack(struct snapshot *snapshot, const struct barrow_registers *registers,
                   bool partial, struct thread *thread) {
    view_begin(&view, &snapshot->modules, registers, partial && !snapshot->process.core);
    unwind_view(snapshot, thread);
}

void capture_interrupted_stack(struct snapshot *snapshot, const struct interruption *interruption,
                               struct thread *thread) {
    view_begin(&view, &snapshot->modules, &interruption->registers, false);
    view.copy = interruption->stack;
    view.copy_size = interruption->stack_size;
    unwind_view(snapshot, thread);
}
