/* Chooses how to patch. It changes nothing. */
#pragma once
#include "shim/arch/x86_64/patch/plan.h"
#include "shim/code/code.h"

/* Plans the `syscall` that ends at `pc`. The result does not depend on what has been patched, and
 * no two sites' windows overlap. */
struct plan plan_site(const struct module *module, uintptr_t pc);
