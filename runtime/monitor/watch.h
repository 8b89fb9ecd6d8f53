/* sysmon's look at the Ps: it preempts Gs that run long, retakes Ps from Ms that block, and fires
 * the timers that nobody else is free to. */
#pragma once
#include "runtime/base/clock.h"

struct watch_verdict {
    nanos look_again_in;
    bool all_quiet; /* no P has run anything since the last look */
};

struct watch_verdict watch_ps(nanos now);
