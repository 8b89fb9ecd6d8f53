/* Waking the Ms that sleep where m_wake does not reach: sysmon, and those in the netpoller. */
#pragma once
#include "runtime/base/hidden_fd.h"

extern struct wakers {
    _Atomic bool sysmon_resting; /* it wakes only once a second, since the process is idle */
    _Atomic bool sysmon_wants_m;
    struct hidden_fd *kick; /* an eventfd in the netpoller */
} wakers;

/* Safe in a signal handler. */
void sysmon_wake(void);

/* A P has stopped being idle, or there is something else to watch. */
void sysmon_wake_if_resting(void);

/* Asks for one more sleeping M, on behalf of an M that may not make it. */
void sysmon_request_m(void);

/* Wakes one M that sleeps in the netpoller. */
void netpoll_kick(void);
