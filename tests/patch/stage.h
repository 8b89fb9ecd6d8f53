/* Runs the patcher without the scheduler. The test program stands in for libbarrow.so: its own text
 * is exempt from dispatch, and its gate makes each call for real. */
#pragma once
#include "runtime/core/m.h"
#include "tests/unit/unit.h"

#include <signal.h>

/* A number that no kernel has. The gate answers it with rdi + 1. */
enum { STAGE_CALL = 0x4242 };

extern struct m stage_m;
extern _Atomic long stage_traps, stage_breakpoints;

/* Starts the patcher. Exits with the status that skips a test if the machine cannot run one. */
void stage_start(void);

/* On this thread, and on those that it then starts. Signal masks cannot be changed meanwhile. */
void stage_dispatch(bool on);

/* Installs a handler whose return does not trap. */
void stage_catch(int number, void (*handler)(int, siginfo_t *, void *));

/* If set, it sees each trap before the patcher does. */
extern void (*stage_on_trap)(const greg_t *registers);

static inline long stage_patched(void) { return (long)stage_m.counters[BARROW_COUNT_PATCHED]; }

bool stage_has_writable_code(void);
