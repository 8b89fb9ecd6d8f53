/* sysmon: the M that holds no P and watches the others. */
#pragma once
#include "runtime/m.h"

NORETURN void sysmon_run(struct m *m);

/* Safe in a signal handler. */
void sysmon_wake(void);

/* A P has stopped being idle. */
void sysmon_wake_if_resting(void);

/* Asks for one more idle M, on behalf of an M that may not make it. */
void sysmon_request_m(void);

/* A new M calls this: it may have been made by sysmon, which schedules itself differently. */
void sysmon_undo_inheritance(void);

/* If barrow cannot start after all. */
void sysmon_stop(void);
