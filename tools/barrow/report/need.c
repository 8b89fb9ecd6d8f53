#include "report/need.h"

#include "target/calls.h"
#include "target/cgroup.h"
#include "target/kernel_thread.h"
#include "target/own_state.h"

#include <math.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/syscall.h>

/* Where the automatic bound starts; and sysmon, the netpoller's M and the first kernel thread. */
enum { FIRST_IO_BOUND = 256, OWN_THREADS = 3, MOST_LOOKED_AT = 1000 };

/* By the library's rule. */
static size_t default_ps(const struct process *process) {
    enum { FEWEST_BY_QUOTA = 2 };
    cpu_set_t cpus;
    if (process->core || sched_getaffinity(process->live_tid, sizeof cpus, &cpus) != 0)
        sched_getaffinity(0, sizeof cpus, &cpus);
    double count = fmin(CPU_COUNT(&cpus), BARROW_MAX_PS);
    struct cgroup_limits limits = cgroup_limits_of(process);
    for (size_t i = 0; i < limits.quota_count; i++)
        count = fmin(count, fmax(ceil(limits.quotas[i].cpus), FEWEST_BY_QUOTA));
    return (size_t)fmax(count, 1);
}

/* Which bound a thread's call would count against: a mount's, then that of calls whose mount is
 * unknown, then none. SIZE_MAX if it would hold no kernel thread. */
static size_t bound_of(const struct process *process, struct mounts *mounts, pid_t tid) {
    struct kernel_call seen;
    struct kernel_stat stat;
    if (!kernel_thread_call(process, tid, &seen))
        return kernel_thread_stat(process, tid, &stat) && stat.state == 'D' ? mounts->count
                                                                            : SIZE_MAX;
    if (seen.running || (seen.number == NO_CALL && process->stopped)) return SIZE_MAX;
    if (seen.number == NO_CALL) return mounts->count; /* a page fault */
    struct call call = call_describe(mounts, seen.number, seen.registers.arg);
    if (call.kind >= CALL_FUTEX || call.number == SYS_wait4 || call.number == SYS_waitid)
        return SIZE_MAX;
    /* Such as munmap, behind a lock of the kernel's that a few Ms would not contend for. */
    if (call.kind == CALL_OTHER && kernel_thread_stat(process, tid, &stat) && stat.state != 'S')
        return SIZE_MAX;
    if (call.kind != CALL_FILE) return mounts->count + 1;
    return call.mount ? (size_t)(call.mount - mounts->all) : mounts->count;
}

struct need need_on_barrow(const struct process *process, bool starts_threads) {
    struct need need = {0};
    struct mounts mounts = {0};
    struct usual_states usual = usual_states_of(process);
    int *tids;
    size_t count;
    mounts_read(&mounts, process);
    process_list_threads(process, &tids, &count);
    size_t *blocked = allocate(mounts.count + 2, sizeof *blocked),
           stride = count / (MOST_LOOKED_AT + 1) + 1;
    for (size_t start = 0; start < count; start += stride) {
        /* Not the same one of each run, since programs start their threads in patterns. */
        size_t run = count - start < stride ? count - start : stride, bound;
        pid_t tid = tids[start + start / stride % run];
        if (kernel_thread_has_own_state(process, &usual, tid))
            need.locked += run;
        else if ((bound = bound_of(process, &mounts, tid)) != SIZE_MAX)
            blocked[bound] += run;
    }
    for (size_t i = 0; i < mounts.count + 2; i++)
        need.blocked +=
            i <= mounts.count && blocked[i] > FIRST_IO_BOUND ? FIRST_IO_BOUND : blocked[i];
    need.ps = default_ps(process);
    size_t free_threads = count - need.locked, ps = need.ps;
    need.total =
        count <= 1 && !starts_threads
            ? count
            : OWN_THREADS + (ps < free_threads ? ps : free_threads) + need.locked + need.blocked;
    free(blocked);
    free(tids);
    return need;
}
