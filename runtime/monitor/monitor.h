/* runtime/monitor: sysmon, the M that holds no P and watches the others. It preempts Gs that run
 * long, takes Ps from Ms that are blocked, and publishes the scheduler's figures. It may use all
 * the other folders of runtime/.
 *
 * It reads other Ms' state without their help, so it treats what it sees as a hint, and acts only
 * through an atomic exchange or under a lock. It never runs the program's code. */
#pragma once
#include "runtime/monitor/limits.h"
#include "runtime/monitor/status.h"
#include "runtime/monitor/sysmon.h"
