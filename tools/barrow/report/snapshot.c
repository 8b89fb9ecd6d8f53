#include "report/snapshot.h"

#include "report/capture.h"
#include "report/futex.h"
#include "target/core.h"

#include <stdlib.h>

static void capture_all(struct snapshot *snapshot, enum capture_depth depth) {
    snapshot->count = snapshot->coroutines = 0;
    (snapshot->on_barrow ? capture_gs : capture_kernel_threads)(snapshot, depth);
    snapshot->taken_at = monotonic_now();
    snapshot->cpu_time =
        snapshot->process.core ? UNKNOWN_TIME : process_cpu_time(snapshot->process.pid);
    progress_clear();
}

static bool has_served_code(const struct modules *modules) {
    for (const struct module *module = modules->all; module < modules->all + modules->count;
         module++)
        if (module->has_code && module->mount && module->mount->served) return true;
    return false;
}

static void complete_threads(struct snapshot *snapshot) {
    const struct stack *unknown = symbols_of_trace(&snapshot->modules, trace_empty());
    for (struct thread *thread = snapshot->threads; thread < snapshot->threads + snapshot->count;
         thread++) {
        if (!thread->stack) thread->stack = unknown;
        thread->futex = futex_wait_of(&snapshot->process, &thread->call, thread->stack);
        if (thread->own_tid)
            map_insert(&snapshot->by_own_tid, &thread->own_tid, sizeof(pid_t))->value = thread;
    }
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
    complete_threads(snapshot);
    return snapshot;
}

struct snapshot *snapshot_again(const struct snapshot *earlier) {
    struct snapshot *snapshot = allocate(1, sizeof *snapshot);
    *snapshot = *earlier;
    snapshot->threads = NULL;
    snapshot->by_own_tid = (struct map){0};
    snapshot->mounts.by_folder = (struct map){0};
    if (snapshot->on_barrow && !process_read_summary(&snapshot->process, &snapshot->summary))
        return NULL;
    sockets_forget();
    capture_all(snapshot, WITH_STACK);
    complete_threads(snapshot);
    return snapshot->count ? snapshot : NULL;
}

const struct thread *snapshot_catch_running(struct snapshot *snapshot,
                                            const struct thread *thread) {
    static int64_t end;
    struct thread *now = allocate(1, sizeof *now);
    for (end = end ?: monotonic_now() + 200 * MILLISECOND; monotonic_now() < end;
         sleep_until(monotonic_now() + MILLISECOND / 3)) {
        bool found = snapshot->on_barrow
                         ? capture_g(snapshot, thread->record, now)
                         : capture_kernel_thread(snapshot, thread->tid, WITH_STACK, now);
        if (!found || now->tid != thread->tid) break;
        if (now->state <= THREAD_RUNNABLE && now->stack && now->stack->depth) return now;
    }
    free(now);
    return NULL;
}

const struct thread *snapshot_crashed_thread(const struct snapshot *snapshot) {
    const struct core *core = snapshot->process.core;
    if (!core || !core->signal) return NULL;
    const struct thread *thread = snapshot_find(snapshot, core_thread_own_tid(core, core->threads));
    return thread && thread->state == THREAD_RUNNING ? thread : NULL;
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
