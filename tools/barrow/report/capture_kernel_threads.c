/* A sleeping thread is never stopped: that could make its call fail, and on a hung disk it would
 * not stop anyway. */
#include "report/capture.h"

#include "base/text.h"
#include "target/kernel_thread.h"
#include "target/proc.h"

#include <stdlib.h>
#include <string.h>

static void describe_sleep(struct snapshot *snapshot, const struct kernel_call *call,
                           const struct kernel_stat *stat, struct thread *thread) {
    const struct process *process = &snapshot->process;
    thread->state = THREAD_BLOCKED;
    if (call->number == NO_CALL) {
        thread->wait = stat->state == 'T' || stat->state == 't' ? "stopped" : "page fault";
    } else if (call->registers.rip == 0) { /* such as io_uring's, which never leave the kernel */
        thread->wait = "kernel worker";
    } else {
        capture_call(snapshot, call->number, call->registers.arg, thread);
        if (!strcmp(thread->wait, "open") && kernel_thread_waits_in_fifo(process, thread->tid)) {
            thread->call.kind = CALL_PEER;
            thread->call.mount = NULL;
        }
    }
}

bool capture_kernel_thread(struct snapshot *snapshot, pid_t tid, enum capture_depth depth,
                           struct thread *thread) {
    const struct process *process = &snapshot->process;
    struct kernel_stat stat;
    struct kernel_call call, after;
    if (!kernel_thread_stat(process, tid, &stat)) return false;
    const struct thread running = {.tid = tid,
                                   .kernel_tid = tid,
                                   .own_tid = kernel_thread_inner_id(process, tid),
                                   .name = text_clean(stat.name),
                                   .wait = "running",
                                   .call.number = NO_CALL,
                                   .waited = UNKNOWN_TIME,
                                   .age = stat.age,
                                   .cpu_time = stat.cpu_time};
    for (int tries = 0; tries < CAPTURE_TRIES; tries++) {
        if (!kernel_thread_call(process, tid, &call)) return false;
        *thread = running;
        struct kernel_schedule schedule = kernel_thread_schedule(process, tid);
        thread->read_at = monotonic_now();
        thread->sleeps = schedule.sleeps;
        thread->delay = schedule.delay;
        if (schedule.cpu_time != UNKNOWN_TIME) thread->cpu_time = schedule.cpu_time;
        if (!call.running) {
            thread->waited = kernel_schedule_asleep_for(&schedule, stat.cpu);
            describe_sleep(snapshot, &call, &stat, thread);
        }
        if (depth == WITHOUT_STACK) break;
        if (call.running) {
            const struct interruption *interruption = interrupt_thread(process, tid, NULL);
            if (!interruption) continue;
            capture_interrupted_stack(snapshot, interruption, thread);
            break;
        }
        capture_stack(snapshot, &call.registers, true, thread);
        if (kernel_thread_call(process, tid, &after) && kernel_call_equal(&call, &after)) break;
    }
    return true;
}

void capture_kernel_threads(struct snapshot *snapshot, enum capture_depth depth) {
    int *tids;
    size_t count;
    process_list_threads(&snapshot->process, &tids, &count);
    for (size_t i = 0; i < count; i++) {
        struct thread thread;
        progress_show("reading threads", i, count);
        if (capture_kernel_thread(snapshot, tids[i], depth, &thread))
            *APPEND(snapshot->threads, snapshot->count) = thread;
    }
    free(tids);
}
