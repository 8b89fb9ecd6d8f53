/* sysmon: the M that holds no P and watches the others. */
#pragma once
#include "runtime/core/m.h"

NORETURN void sysmon_run(struct m *m);
