/* All that the shim sees of this layer, which gives each system call its meaning. */
#pragma once
#include "runtime/schedule.h"

#include <ucontext.h>

struct address_range {
    uintptr_t start, size;
};

static inline bool range_has(struct address_range range, uintptr_t address) {
    return address - range.start < range.size;
}

/* The pthread_create wrapper keeps this in TLS while it runs. */
struct creation {
    uintptr_t frame; /* the wrapper's frame pointer */
    uintptr_t start_routine;
};

struct interpose_options {
    void (*catch_signal)(int, siginfo_t *, void *); /* the handler that the kernel knows */
    void (*restorer)(void);
    bool (*start_dispatch)(void);           /* on the calling kernel thread */
    void (*stop_patching)(void);            /* for good: a seccomp filter may forbid its calls */
    void (*leave_process)(bool own_memory); /* first thing in a child: take GS off the M */
    /* Between an address in a stub and the one that the program knows. */
    uintptr_t (*program_pc)(uintptr_t pc), (*resume_pc)(uintptr_t pc);
    void (*describe_call_site)(const struct barrow_registers *registers, char *text, size_t size);
    void (*find_callers)(uintptr_t frame, uint64_t *callers, size_t most);
    struct address_range libc, libc_syscall_function;
    ptrdiff_t creation_offset; /* from the FS base */
    bool summary;
};

extern struct interpose_options interpose;

/* No code is patched across a fork, nor while a child shares the memory: neither child could
 * handle a patch that is half made. */
extern struct code_guard {
    struct lock lock;
    _Atomic unsigned sharers;
} code_guard;

/* Makes the calling thread, which blocks every signal and had `mask`, the first G. Returns NULL, or
 * why not, with nothing changed. */
const char *interpose_start(const struct interpose_options *options,
                            struct runtime_options *scheduler, uint64_t mask);

/* The last step of starting. From here on the caller may be preempted, as the program may. */
void interpose_open_signals(void);

/* The current G has made the system call in its registers. Returns the G to run next. */
struct g *interpose_call(struct g *g);

/* From the signal handler. True if the signal was a fault in reading or writing the program's
 * memory, and the context now goes on with EFAULT. */
bool interpose_recover(const siginfo_t *info, ucontext_t *context);

/* From the signal handler, for every signal but dispatch traps. It keeps the signal for later. */
void interpose_catch(struct m *m, const siginfo_t *info, ucontext_t *context);

/* Whether the processor raised the signal, on this kernel thread. */
bool signal_is_fault(const siginfo_t *info);

/* Copies registers from a signal's context. */
void registers_from_context(struct barrow_registers *registers, const mcontext_t *context);
