#include "runtime/runtime.h"

#include "runtime/bound.h"
#include "runtime/netpoll.h"
#include "runtime/schedule.h"
#include "runtime/status.h"
#include "runtime/sysmon.h"

struct runtime_options runtime;

extern char per_process_start[] __asm__("__start_barrow_per_process");
extern char per_process_stop[] __asm__("__stop_barrow_per_process");

void runtime_forget(void) {
    memset(per_process_start, 0, (uintptr_t)per_process_stop - (uintptr_t)per_process_start);
}

const char *runtime_start(const struct runtime_options *options) {
    runtime = *options;
    runtime.pid = (int)sys(SYS_getpid);
    if (!netpoll_start()) return "no descriptors are left for the netpoller";
    if (!ps_start(options->maxprocs) || !gs_start() || !bounds_start()) return "memory is short";
    struct m *m = m_adopt_first();
    if (!m) return "memory is short";
    clock_refresh();
    status_start();
    struct g *g = g_create(runtime.pid);
    if (!g || !m_start_helpers()) {
        m_abandon_first();
        return g ? "the kernel refuses to start a thread" : "memory is short";
    }
    schedule_first(m, g);
    sysmon_wake();
    return NULL;
}
