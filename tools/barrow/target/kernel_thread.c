#include "target/kernel_thread.h"

#include "base/map.h"
#include "base/text.h"
#include "target/core.h"
#include "target/proc.h"

#include <linux/futex.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* A futex's timeout is its fourth argument, poll's second is a count, and a sleep's first is a
 * clock, or its second a pointer or NULL. */
long kernel_call_resumed(long number, const uint64_t arg[6]) {
    enum { LOWEST_ADDRESS = 1 << 16 };
    if (number != SYS_restart_syscall || (int64_t)arg[0] < LOWEST_ADDRESS) return number;
    uint64_t operation = arg[1] & ~(uint64_t)FUTEX_CLOCK_REALTIME;
    if (arg[3] && (operation == FUTEX_WAIT_PRIVATE || operation == FUTEX_WAIT_BITSET_PRIVATE ||
                   (operation == FUTEX_WAIT_BITSET && (uint32_t)arg[5] == FUTEX_BITSET_MATCH_ANY)))
        return SYS_futex;
    return arg[1] > 0 && arg[1] < LOWEST_ADDRESS ? SYS_poll : number;
}

enum { KERNEL_PF_FORKNOEXEC = 0x40 };

/* "running", "-1 SP PC", or "NUMBER ARG1 ... ARG6 SP PC" */
bool kernel_thread_call(const struct process *process, pid_t tid, struct kernel_call *call) {
    if (process->core) {
        const struct core_thread *thread = core_thread_by_tid(process->core, tid);
        if (thread) *call = thread->call;
        return thread;
    }
    char text[256], *rest = text;
    if (proc_read_thread(process->pid, tid, "syscall", text, sizeof text) <= 0) return false;
    *call = (struct kernel_call){.running = text[0] == 'r', .number = NO_CALL};
    if (call->running) return true;
    long number = strtol(rest, &rest, 10);
    if (number >= 0) call->number = number;
    for (int i = 0; number >= 0 && i < 6; i++) call->registers.arg[i] = strtoull(rest, &rest, 16);
    call->number = kernel_call_resumed(call->number, call->registers.arg);
    call->registers.rsp = strtoull(rest, &rest, 16);
    call->registers.rip = strtoull(rest, &rest, 16);
    return true;
}

bool kernel_call_equal(const struct kernel_call *a, const struct kernel_call *b) {
    return a->running == b->running && a->number == b->number &&
           !memcmp(&a->registers, &b->registers, sizeof a->registers);
}

static bool stat_in_core(const struct core *core, pid_t tid, struct kernel_stat *stat) {
    const struct core_thread *thread = core_thread_by_tid(core, tid);
    *stat = (struct kernel_stat){
        .state = thread && thread->call.running ? 'R' : 'S', .cpu = -1, .age = UNKNOWN_TIME};
    snprintf(stat->name, sizeof stat->name, "%s", core->name);
    return thread;
}

bool kernel_thread_stat(const struct process *process, pid_t tid, struct kernel_stat *stat) {
    enum {
        PARENT = 4,
        FLAGS = 9,
        USER_TIME = 14,
        SYSTEM_TIME = 15,
        START_TIME = 22,
        PROCESSOR = 39
    };
    char text[1024];
    if (process->core) return stat_in_core(process->core, tid, stat);
    if (proc_read_thread(process->pid, tid, "stat", text, sizeof text) <= 0) return false;
    /* The name may hold anything, parentheses too. */
    char *open = strchr(text, '('), *close = strrchr(text, ')');
    if (!open || !close || strlen(close) < 4) return false;
    snprintf(stat->name, sizeof stat->name, "%.*s", (int)(close - open - 1), open + 1);
    stat->state = close[2];

    int64_t fields[PROCESSOR + 1], tick = SECOND / sysconf(_SC_CLK_TCK);
    char *rest = close + 3;
    for (int i = PARENT; i <= PROCESSOR; i++) fields[i] = strtoll(rest, &rest, 10);
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    stat->parent = (pid_t)fields[PARENT];
    stat->is_a_fork = fields[FLAGS] & KERNEL_PF_FORKNOEXEC;
    stat->cpu = (int)fields[PROCESSOR];
    stat->cpu_time = (fields[USER_TIME] + fields[SYSTEM_TIME]) * tick;
    stat->age = now.tv_sec * SECOND + now.tv_nsec - fields[START_TIME] * tick;
    return stat->state != 'Z' && stat->state != 'X';
}

static int64_t milliseconds_after(const char *text, const char *label) {
    const char *line = strstr(text, label), *colon = line ? strchr(line, ':') : NULL;
    return colon ? (int64_t)(strtod(colon + 1, NULL) * MILLISECOND) : UNKNOWN_TIME;
}

/* `last_ran` is by its processor's scheduler clock. A kernel may lack the file. */
struct kernel_schedule kernel_thread_schedule(const struct process *process, pid_t tid) {
    char text[8192];
    bool known = proc_read_thread(process->pid, tid, "sched", text, sizeof text) > 0;
    if (!known) proc_read_thread(process->pid, tid, "status", text, sizeof text);
    const char *sleeps = known ? "nr_voluntary_switches" : "voluntary_ctxt_switches:";
    struct kernel_schedule schedule = {.cpu_time =
                                           milliseconds_after(text, "\nse.sum_exec_runtime"),
                                       .last_ran = milliseconds_after(text, "\nse.exec_start"),
                                       .sleeps = (uint64_t)proc_labelled_number(text, sleeps)};
    proc_read_thread(process->pid, tid, "schedstat", text, sizeof text);
    schedule.delay = strtoll(strchrnul(text, ' '), NULL, 10);
    return schedule;
}

/* That clock leaves out interrupts and stolen time, so each processor's drifts from the rest. The
 * only way to read it is to run there. */
static int64_t scheduler_clock(int cpu) {
    static struct {
        bool tried;
        int64_t reading, read_at;
    } clocks[CPU_SETSIZE];
    if (cpu < 0 || cpu >= CPU_SETSIZE) return UNKNOWN_TIME;
    if (!clocks[cpu].tried) {
        cpu_set_t before, there;
        CPU_ZERO(&there);
        CPU_SET(cpu, &there);
        clocks[cpu].tried = true;
        if (sched_getaffinity(0, sizeof before, &before) != 0 ||
            sched_setaffinity(0, sizeof there, &there) != 0)
            return UNKNOWN_TIME;
        clocks[cpu].reading =
            kernel_thread_schedule(&(struct process){.pid = getpid()}, (pid_t)syscall(SYS_gettid))
                .last_ran;
        clocks[cpu].read_at = monotonic_now();
        sched_setaffinity(0, sizeof before, &before);
    }
    if (clocks[cpu].reading <= 0) return UNKNOWN_TIME;
    return clocks[cpu].reading + monotonic_now() - clocks[cpu].read_at;
}

int64_t kernel_schedule_asleep_for(const struct kernel_schedule *schedule, int cpu) {
    int64_t then = schedule->last_ran, now = scheduler_clock(cpu);
    if (then <= 0 || now == UNKNOWN_TIME) return UNKNOWN_TIME;
    return now > then ? now - then : 0;
}

int64_t kernel_thread_asleep_for(const struct process *process, pid_t tid, int cpu) {
    struct kernel_schedule schedule = kernel_thread_schedule(process, tid);
    return kernel_schedule_asleep_for(&schedule, cpu);
}

const char *kernel_thread_sleeps_in(const struct process *process, pid_t tid) {
    char function[64];
    proc_read_thread(process->pid, tid, "wchan", function, sizeof function);
    return text_clean(function);
}

bool kernel_thread_waits_in_fifo(const struct process *process, pid_t tid) {
    const char *function = kernel_thread_sleeps_in(process, tid);
    return strstr(function, "wait_for_partner") || strstr(function, "fifo_open");
}

pid_t kernel_thread_inner_id(const struct process *process, pid_t tid) {
    char text[4096];
    if (process->core)
        return core_thread_own_tid(process->core, core_thread_by_tid(process->core, tid));
    if (process->inner_pid == process->pid) return tid;
    proc_read_thread(process->pid, tid, "status", text, sizeof text);
    long inner = proc_labelled_number(text, "NSpid:");
    return inner < 0 ? 0 : (pid_t)inner;
}

pid_t kernel_thread_outer_id(const struct process *process, pid_t inner) {
    static struct map outer_ids;
    if (process->inner_pid == process->pid) return inner;
    if (outer_ids.count == 0) {
        int *tids;
        size_t count;
        proc_list(process->pid, "task", &tids, &count);
        for (size_t i = 0; i < count; i++) {
            pid_t id = kernel_thread_inner_id(process, tids[i]);
            map_insert(&outer_ids, &id, sizeof id)->value = &tids[i];
        }
    }
    const int *outer = map_find(&outer_ids, &inner, sizeof inner);
    return outer ? *outer : 0;
}
