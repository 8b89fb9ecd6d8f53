#include "report/capture.h"

#include "base/text.h"
#include "target/core.h"
#include "target/kernel_thread.h"

#include <string.h>
#include <sys/sysmacros.h>

struct visit {
    struct snapshot *snapshot;
    enum capture_depth depth;
    size_t budget;
    const struct thread *host; /* of the coroutines being visited */
    size_t running;            /* on a P */
};

/* Until they crowd a bound, barrow counts the opens of FIFOs with those of their filesystem. */
static bool opens_fifo(const struct process *process, const struct barrow_g *g,
                       const struct thread *thread) {
    return !strcmp(thread->wait, "open") &&
           kernel_thread_waits_in_fifo(process, kernel_thread_outer_id(process, g->m_tid));
}

/* barrow knows the filesystem even where the call's arguments no longer say, as with close. */
static void charge_to_bound(struct snapshot *snapshot, size_t index, struct thread *thread) {
    struct call *call = &thread->call;
    const struct barrow_bound *bound = thread->bound = &snapshot->summary.bounds[index];
    if (index == BARROW_BOUND_PEERS && call->kind == CALL_FILE) {
        call->kind = CALL_PEER;
        call->mount = NULL;
    } else if (index >= BARROW_BOUND_FIRST_FS && !call->mount) {
        dev_t device = makedev(bound->device >> 32, (uint32_t)bound->device);
        call->mount = mount_of_device(&snapshot->mounts, device);
    }
}

static void describe_g(struct snapshot *snapshot, uint64_t record, const struct barrow_g *g,
                       struct thread *thread) {
    const struct process *process = &snapshot->process;
    *thread = (struct thread){
        .tid = g->tid == process->inner_pid ? process->pid : g->tid,
        .own_tid = g->tid,
        .kernel_tid = g->state == BARROW_G_RUNNING || g->state == BARROW_G_IN_CALL ? g->m_tid : 0,
        .record = record,
        .name = *g->name ? text_clean(g->name) : process->name,
        .call.number = NO_CALL,
        .locks = g->locks,
        .waited = UNKNOWN_TIME,
        .age = process_time_since(process, g->created_at),
        .cpu_time = (int64_t)(g->cpu_time & INT64_MAX),
        .read_at = monotonic_now(),
        .sleeps = g->wait_since};
    if (g->state == BARROW_G_RUNNING || g->state == BARROW_G_RUNNABLE) {
        thread->state = g->state == BARROW_G_RUNNING ? THREAD_RUNNING : THREAD_RUNNABLE;
        thread->wait = g->state == BARROW_G_RUNNING ? "running" : "runnable";
        if (g->locks & BARROW_LOCK_FOREIGN) charge_to_bound(snapshot, g->bound, thread);
        return;
    }
    thread->waited = process_time_since(process, g->wait_since);
    bool queued = g->state == BARROW_G_WAITING && g->wait == BARROW_WAIT_QUEUE;
    if (!queued || g->wait_on != BARROW_BOUND_FOREIGN)
        capture_call(snapshot, (long)g->registers.rax, g->registers.arg, thread);
    if (g->state == BARROW_G_IN_CALL) {
        thread->state = THREAD_BLOCKED;
        charge_to_bound(snapshot, opens_fifo(process, g, thread) ? BARROW_BOUND_PEERS : g->bound,
                        thread);
        return;
    }
    thread->state = queued ? THREAD_QUEUED : THREAD_PARKED;
    thread->wait = wait_names[g->wait];
    if (queued)
        charge_to_bound(snapshot, g->wait_on, thread);
    else if (g->locks & BARROW_LOCK_FOREIGN)
        charge_to_bound(snapshot, BARROW_BOUND_FOREIGN, thread);
}

struct stopped_g {
    const struct snapshot *snapshot;
    uint64_t record;
    int32_t m_tid;
};

/* A running G's registers are its kernel thread's, unless that is inside barrow, whose gate has
 * then saved them. */
static bool choose_registers(void *context, struct interruption *interruption) {
    const struct stopped_g *stopped = context;
    const struct snapshot *snapshot = stopped->snapshot;
    struct barrow_g g;
    if (!layout_read_g(&snapshot->process.memory, stopped->record, &g) ||
        g.m_tid != stopped->m_tid || (g.state != BARROW_G_RUNNING && g.state != BARROW_G_IN_CALL))
        return false;
    if (modules_hold_barrow_at(&snapshot->modules, interruption->registers.rip))
        interruption->registers = g.registers;
    return true;
}

/* barrow cannot tell a G that runs from one that sleeps outside a system call, but the kernel can.
 */
static void note_page_fault(const struct process *process, pid_t tid, struct thread *thread) {
    struct kernel_stat stat;
    struct kernel_schedule schedule = kernel_thread_schedule(process, tid);
    if (!kernel_thread_stat(process, tid, &stat) || stat.state == 't' || stat.state == 'T') return;
    thread->state = THREAD_BLOCKED;
    thread->wait = "page fault";
    thread->waited = kernel_schedule_asleep_for(&schedule, stat.cpu);
    thread->sleeps = schedule.sleeps;
}

/* Leaves no stack if the kernel thread has gone on to another G. */
static void unwind_running(struct snapshot *snapshot, const struct barrow_g *g,
                           struct thread *thread) {
    const struct process *process = &snapshot->process;
    pid_t tid = kernel_thread_outer_id(process, g->m_tid);
    if (process->core && !tid) tid = core_running_tid(process->core, g->fs_base);
    struct kernel_call call;
    /* The id comes from the target's memory: this also proves that the thread is the target's. */
    if (!kernel_thread_call(process, tid, &call)) return;
    if (call.running) {
        struct while_stopped step = {choose_registers,
                                     &(struct stopped_g){snapshot, thread->record, g->m_tid}};
        const struct interruption *interruption = interrupt_thread(process, tid, &step);
        if (interruption) capture_interrupted_stack(snapshot, interruption, thread);
    } else if (!modules_hold_barrow_at(&snapshot->modules, call.registers.rip)) {
        capture_stack(snapshot, &call.registers, true, thread);
        if (call.number == NO_CALL && !process->stopped) note_page_fault(process, tid, thread);
    }
}

static bool capture_from(struct snapshot *snapshot, uint64_t record, struct barrow_g g,
                         enum capture_depth depth, struct thread *thread) {
    struct thread best = {0};
    for (int tries = 1;; tries++) {
        describe_g(snapshot, record, &g, thread);
        if (depth == WITHOUT_STACK) return true;
        thread->created_by =
            symbols_of_creator(&snapshot->modules, g.created_by, BARROW_CREATOR_FRAMES);
        bool running = g.state == BARROW_G_RUNNING;
        if (running) unwind_running(snapshot, &g, thread);
        /* A stub has no unwind table, and the gate may be halfway through saving the registers. */
        if (thread->whole_stack) return true;
        /* At worst, a G that never keeps still is shown where it last made a call. */
        if (!thread->stack) capture_stack(snapshot, &g.registers, false, thread);
        struct barrow_g before = g;
        if (!layout_read_g(&snapshot->process.memory, record, &g)) return false;
        if (!running && g.state == before.state &&
            !memcmp(&g.registers, &before.registers, sizeof g.registers))
            return true;
        if (thread->whole_stack || !best.whole_stack) best = *thread;
        if (tries < CAPTURE_TRIES) continue;
        *thread = best;
        return true;
    }
}

bool capture_g(struct snapshot *snapshot, uint64_t record, struct thread *thread) {
    struct barrow_g g;
    return layout_read_g(&snapshot->process.memory, record, &g) &&
           capture_from(snapshot, record, g, WITH_STACK, thread);
}

static void add_coroutine(void *context, const struct barrow_coroutine *coroutine,
                          const struct barrow_registers *registers) {
    const struct visit *visit = context;
    struct snapshot *snapshot = visit->snapshot;
    struct thread *thread = APPEND(snapshot->threads, snapshot->count);
    *thread =
        (struct thread){.tid = visit->host->tid,
                        .state = THREAD_PARKED,
                        .name = visit->host->name,
                        .wait = wait_names[coroutine->wait],
                        .call.number = NO_CALL,
                        .is_coroutine = true,
                        .age = UNKNOWN_TIME,
                        .waited = process_time_since(&snapshot->process, coroutine->wait_since)};
    if (coroutine->wait != BARROW_WAIT_SLEEP)
        thread->call.target = call_descriptor_target(&snapshot->mounts, coroutine->wait_on);
    capture_stack(snapshot, registers, false, thread);
    snapshot->coroutines++;
}

static void add_g(void *context, uint64_t record, const struct barrow_g *g) {
    struct visit *visit = context;
    struct snapshot *snapshot = visit->snapshot;
    struct thread thread;
    progress_show("reading Gs", snapshot->count, snapshot->summary.gs);
    if (!capture_from(snapshot, record, *g, visit->depth, &thread)) return;
    /* Gs are read one after another, so more may be caught running than there are Ps. */
    if (thread.state == THREAD_RUNNING && !(thread.locks & BARROW_LOCK_FOREIGN) &&
        ++visit->running > snapshot->summary.maxprocs) {
        thread.state = THREAD_RUNNABLE;
        thread.wait = "runnable";
    }
    *APPEND(snapshot->threads, snapshot->count) = thread;
    visit->host = &thread;
    /* A running G may change its list under us, which is no damage. */
    if (visit->depth == WITH_STACK && g->coroutines)
        layout_visit_coroutines(&snapshot->process.memory, g->coroutines, &visit->budget,
                                add_coroutine, visit);
    visit->host = NULL;
}

void capture_gs(struct snapshot *snapshot, enum capture_depth depth) {
    struct process *process = &snapshot->process;
    struct visit visit = {snapshot, depth, LAYOUT_RECORD_BUDGET, NULL, 0};
    if (layout_visit_gs(&process->memory, process->header.g_chunks, &visit.budget, add_g, &visit))
        return;
    process_require_memory(process);
    process_require_summary(process, &snapshot->summary);
    if (snapshot->count == 0)
        fail("the list of Gs in process %d is damaged; look at it with gdb", process->pid);
    say("the list of Gs in process %d is damaged, so some may be missing", process->pid);
}
