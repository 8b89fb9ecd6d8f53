/* The limits that may change while the process runs: by barrow.h, by `barrow set`, or because its
 * affinity or CPU quota has changed. */
#pragma once
#include "barrow_layout.h"
#include "runtime/base/clock.h"

enum { LIMITS_DEFAULT_MAX_THREADS = 10000 };

/* BARROW_MAXGS, or 0. */
extern _Atomic uint32_t limits_max_gs;

/* Returns how many Ps to start with. */
unsigned limits_start(void);
void limits_stop(void);

/* The value may be BARROW_KNOB_DEFAULT. A number of Ps that was set no longer follows the CPUs. */
void limits_set(enum barrow_knob knob, uint32_t value);

/* From sysmon, at each tick. Returns when it has to come again, even if the process is idle. */
nanos limits_tend(nanos now);
