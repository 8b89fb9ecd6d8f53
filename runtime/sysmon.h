/* sysmon: the M that holds no P and watches the others. */
#pragma once
#include "runtime/m.h"

NORETURN void sysmon_run(struct m *m);

/* Safe in a signal handler. */
void sysmon_wake(void);

/* A P has stopped being idle, or there is something else to watch. */
void sysmon_wake_if_resting(void);

/* Asks for one more sleeping M, on behalf of an M that may not make it. */
void sysmon_request_m(void);

/* An M that sysmon made calls this, to shed sysmon's name and time slice. */
void sysmon_undo_inheritance(void);
