#include "runtime/core/wake.h"

#include "runtime/core/m.h"

struct wakers wakers PER_PROCESS;

void sysmon_wake(void) {
    if (ms.sysmon) sys(SYS_tgkill, runtime.pid, ms.sysmon->tid, SYSMON_SIGNAL);
}

void sysmon_wake_if_resting(void) {
    if (wakers.sysmon_resting && atomic_exchange(&wakers.sysmon_resting, false)) sysmon_wake();
}

void sysmon_request_m(void) {
    wakers.sysmon_wants_m = true;
    sysmon_wake();
}

/* The counter is never read: each write is an edge. */
void netpoll_kick(void) { hidden_fd_write(wakers.kick, &(uint64_t){1}, sizeof(uint64_t)); }
