#include "report/snapshot.h"

#include "report/capture.h"
#include "report/futex.h"

static void capture_all(struct snapshot *snapshot, enum capture_depth depth) {
    snapshot->count = 0;
    (snapshot->on_barrow ? capture_gs : capture_kernel_threads)(snapshot, depth);
    progress_clear();
}

static bool has_served_code(const struct modules *modules) {
    for (const struct module *module = modules->all; module < modules->all + modules->count;
         module++)
        if (module->has_code && module->mount && module->mount->served) return true;
    return false;
}

struct snapshot *snapshot_take(const char *pid) {
    struct snapshot *snapshot = allocate(1, sizeof *snapshot);
    struct process *process = &snapshot->process;
    process_open_any(process, pid);
    process_require_memory(process);
    snapshot->on_barrow = process->state == PROCESS_ACTIVE;
    if (snapshot->on_barrow) process_require_summary(process, &snapshot->summary);
    mounts_read(&snapshot->mounts, process);
    modules_read(&snapshot->modules, &snapshot->mounts);
    /* Learn which mounts threads are stuck on before reading any code from one. */
    if (has_served_code(&snapshot->modules)) capture_all(snapshot, WITHOUT_STACK);
    snapshot->languages = languages_open(&snapshot->modules);
    capture_all(snapshot, WITH_STACK);
    if (snapshot->count == 0) fail("process %d has exited; see barrow ps", process->pid);

    const struct stack *unknown = symbols_of_trace(&snapshot->modules, trace_empty());
    for (struct thread *thread = snapshot->threads; thread < snapshot->threads + snapshot->count;
         thread++) {
        if (!thread->stack) thread->stack = unknown;
        thread->futex = futex_wait_of(process, &thread->call, thread->stack);
        if (thread->own_tid)
            map_insert(&snapshot->by_own_tid, &thread->own_tid, sizeof(pid_t))->value = thread;
    }
    return snapshot;
}

bool snapshot_look_again(struct snapshot *snapshot, const struct thread *thread,
                         struct thread *now) {
    bool found = snapshot->on_barrow
                     ? capture_g(snapshot, thread->record, WITHOUT_STACK, now)
                     : capture_kernel_thread(snapshot, thread->tid, WITHOUT_STACK, now);
    if (found) now->futex = futex_wait_of(&snapshot->process, &now->call, thread->stack);
    return found && now->tid == thread->tid;
}

const struct thread *snapshot_find(const struct snapshot *snapshot, pid_t own_tid) {
    return map_find(&snapshot->by_own_tid, &own_tid, sizeof own_tid);
}

bool thread_holds_kernel_thread(const struct thread *thread) {
    return thread->state == THREAD_RUNNING || thread->state == THREAD_BLOCKED || thread->locks;
}

bool thread_is_idle(const struct thread *thread) {
    return thread->state == THREAD_PARKED ||
           (thread->state == THREAD_BLOCKED && thread->call.kind >= CALL_FUTEX);
}
