/* What this layer needs from the shim. It does not change once barrow is awake. */
#pragma once
#include "runtime/base/lock.h"
#include "runtime/core/park.h"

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
    uintptr_t addressee; /* the pthread_t, while pthread_sigqueue runs */
};

struct rseq_registration {
    uintptr_t area; /* 0 if there is none */
    uint32_t length, signature;
    bool is_attached; /* to the thread's M; see rseq.h */
};

/* See shim/load/glibc.h. Offsets are from a thread pointer, and 0 if unknown. */
struct glibc_facts {
    struct address_range libc, libpthread, syscall_function;
    ptrdiff_t tid_offset, stack_offset;
    bool wait_spares_vectors;
};

struct interpose_options {
    void (*catch_signal)(int, siginfo_t *, void *); /* the handler that the kernel knows */
    void (*restorer)(void);
    void (*handler_return)(void);           /* stands in for glibc's restorer */
    bool (*start_dispatch)(void);           /* on the calling kernel thread */
    void (*stop_patching)(void);            /* for good: a seccomp filter may forbid its calls */
    void (*expect_code)(uintptr_t address); /* a library has been mapped there */
    void (*leave_process)(bool own_memory); /* first thing in a child: forget the M */
    /* Between an address in a stub and the one that the program knows. */
    uintptr_t (*program_pc)(uintptr_t pc), (*resume_pc)(uintptr_t pc);
    void (*describe_call_site)(const struct barrow_registers *registers, char *text, size_t size);
    void (*find_callers)(uintptr_t frame, uint64_t *callers, size_t most);
    struct glibc_facts glibc;
    struct rseq_registration first_rseq; /* glibc's, if the program uses it */
    bool rseq_is_glibcs;                 /* and is off, since the program does not */
    ptrdiff_t creation_offset;           /* from the thread pointer */
    bool summary;
};

extern struct interpose_options interpose;

/* For the gate, by the low 16 bits of a call's number. It is emptied for a seccomp filter. */
extern volatile bool plain_calls[1 << 16];

static inline bool is_in_glibc(uintptr_t address) {
    return range_has(interpose.glibc.libc, address) ||
           range_has(interpose.glibc.libpthread, address);
}

/* No code is patched across a fork, nor while a child shares the memory: neither child could
 * handle a patch that is half made. */
extern struct code_guard {
    struct lock lock;
    _Atomic unsigned sharers;
} code_guard;
