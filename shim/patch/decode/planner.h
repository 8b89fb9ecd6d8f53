/* Chooses how to patch. It changes nothing. */
#pragma once
#include "shim/patch/module.h"
#include "shim/patch/plan.h"

/* Plans every `syscall` in the function that has one ending at `pc`, so that a function is decoded
 * once however many it has. Their windows do not overlap. If the function cannot be read, or the
 * decoder sees no `syscall` there, `take` never hears of `pc`. */
void planner_run(const struct module *module, uintptr_t pc,
                 void (*take)(const struct plan *, void *context), void *context);
