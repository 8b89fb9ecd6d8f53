#include "shim/arch/x86_64/exports/context.h"

#include "shim/arch/swapcontext.h"

#include <assert.h>
#include <ucontext.h>

#define IS_AT(name, field) (CONTEXT_##name == offsetof(ucontext_t, field))
#define HOLDS(name) IS_AT(name, uc_mcontext.gregs[REG_##name])

static_assert(HOLDS(R8) && HOLDS(R9) && HOLDS(R12) && HOLDS(R13) && HOLDS(R14) && HOLDS(R15) &&
                  HOLDS(RDI) && HOLDS(RSI) && HOLDS(RBP) && HOLDS(RBX) && HOLDS(RDX) &&
                  HOLDS(RCX) && HOLDS(RSP) && HOLDS(RIP) && IS_AT(FPREGS, uc_mcontext.fpregs) &&
                  IS_AT(MASK, uc_sigmask) && IS_AT(FPREGS_MEMORY, __fpregs_mem) &&
                  IS_AT(MXCSR, __fpregs_mem.mxcsr),
              "context.h");

void *swapcontext_of_glibc;
