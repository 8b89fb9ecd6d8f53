#include "runtime/runtime.h"

#include "runtime/base/aside.h"
#include "runtime/base/pool.h"
#include "runtime/monitor/monitor.h"
#include "runtime/sched/sched.h"
#include "runtime/wait/wait.h"

#define HIDDEN __attribute__((visibility("hidden")))
extern char per_process_start[] __asm__("__start_barrow_per_process") HIDDEN;
extern char per_process_stop[] __asm__("__stop_barrow_per_process") HIDDEN;

void runtime_forget(void) {
    memset(per_process_start, 0, (uintptr_t)per_process_stop - (uintptr_t)per_process_start);
}

static const char *prepare(void) {
    if (!vectors_probe()) return "this processor's registers cannot be saved";
    unsigned ps = limits_start();
    if (!clusters_start(ps) || !netpoll_start()) return "no descriptors are left for the netpoller";
    if (!ps_start(ps) || !gs_start() || !bounds_start() || !m_adopt_first() ||
        !g_create(runtime.pid))
        return "memory is short";
    return m_start_helpers(schedule_m_main, sysmon_run) ? NULL
                                                        : "the kernel refuses to start a thread";
}

/* Each of these copes with a start that failed, or was never reached. */
static void undo(void) {
    m_abandon_first();
    bounds_stop();
    gs_stop();
    ps_stop();
    limits_stop();
    netpoll_stop();
    clusters_stop();
}

const char *runtime_start(const struct runtime_options *options) {
    runtime = *options;
    runtime.pid = (int)sys(SYS_getpid);
    const char *failure = prepare();
    if (failure) {
        undo();
        return failure;
    }
    gs.first->record.created_at = (uint64_t)clock_refresh();
    pages_set_aside();
    status_start();
    schedule_first(ms.first, gs.first);
    if (runtime.hooks.first_g_made) runtime.hooks.first_g_made(gs.first);
    aside_start();
    m_release_helpers();
    return NULL;
}
