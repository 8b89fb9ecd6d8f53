/* What a process would gain on barrow, from the load that it was seen under. */
#pragma once
#include "doctor/load.h"
#include "report/need.h"

static inline bool load_is_idle(const struct load *load) { return load->cpus < 0.02; }

/* How many times more work it would do for each second of CPU, when flat out. 1 is no gain. */
double gain_expected(const struct load *load, const struct need *need);
