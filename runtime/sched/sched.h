/* runtime/sched: what an M does next. It picks a G, looks for work on other Ps, sleeps when there
 * is none, and keeps a locked G and its M together. It uses runtime/wait and below.
 *
 * No G stays runnable while a P stays idle, and no runnable G waits for ever. */
#pragma once
#include "runtime/sched/pin.h"
#include "runtime/sched/schedule.h"
