/* Syscall user dispatch, and what GS points at. */
#include "shim/arch/gate.h"

#include <linux/prctl.h>

/* The linker's names for the start of this library and the end of its code. */
#define HIDDEN __attribute__((visibility("hidden")))
extern const char library_start[] __asm__("__ehdr_start") HIDDEN;
extern const char library_code_end[] __asm__("__etext") HIDDEN;

/* Begins as an M does, but m_self finds NULL in it. */
static const struct {
    void (*entry)(void);
    struct m *self;
} no_m = {gate_bypass, NULL};

bool gate_dispatch_start(void) {
    return sys(SYS_prctl, PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_ON, library_start,
               (uintptr_t)library_code_end - (uintptr_t)library_start, NULL) == 0;
}

void gate_dispatch_stop(void) { sys(SYS_prctl, PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_OFF); }

void gate_close(void) { cpu_set_m_register(&no_m); }

bool gate_register_is_taken(void) { return cpu_m_register() && cpu_m_register() != &no_m; }
