/* interpose/arch: what system calls and signals need of the processor: call numbers, signal frames,
 * and access to the program's memory that survives a fault. The headers here declare it, and a
 * folder for each processor defines it. They use only runtime/, and know nothing of threads. */
#pragma once
#include "interpose/arch/program.h"

#include <signal.h>
#include <ucontext.h>

/* This gives the call numbers, AUDIT_ARCH_OWN, USER_ADDRESS_END, RED_ZONE and struct fault_detail.
 */
#if defined(__x86_64__)
#include "interpose/arch/x86_64/kernel.h"
#endif

/* A context is the form in which the kernel saves registers for a signal handler. */
void registers_from_context(struct barrow_registers *registers, const mcontext_t *context);
void registers_to_context(mcontext_t *context, const struct barrow_registers *registers);
void registers_to_tracer(void *user_registers, const struct barrow_registers *registers);
uintptr_t context_pc(const mcontext_t *context);
void context_set_pc(mcontext_t *context, uintptr_t pc);
struct fault_detail context_fault_detail(const mcontext_t *context);

/* `area` was filled by vectors_save_frame. */
void context_set_vectors(mcontext_t *context, void *area);

/* What a frame keeps beside the registers, to be put back when the handler returns. */
struct saved_signal_state {
    stack_t stack;
    uint64_t mask;
};

struct handler_entry {
    uintptr_t handler, restorer;
    const siginfo_t *info;
    const struct fault_detail *fault; /* NULL unless the processor raised the signal */
    uintptr_t top, bottom; /* the frame goes under the one, and must stay above the other */
    uintptr_t resume_pc;   /* 0 if the thread was stopped at a system call */
    struct saved_signal_state saved;
};

/* Saves the registers, vectors too, in a frame, and sets them to run the handler, as if on
 * return from a call. False if the
 * frame cannot be written, and then nothing has changed. */
bool frame_push(struct barrow_registers *registers, const struct handler_entry *entry);

/* For rt_sigreturn. False if the frame is invalid. */
bool frame_pop(struct barrow_registers *registers, struct saved_signal_state *saved);

/* Sets where restored registers go on. True if they are as a call leaves them, so that the quicker
 * way back from a call will do. */
bool registers_go_on_at(struct barrow_registers *registers, uintptr_t pc);

enum arch_prctl_answer { ARCH_PRCTL_PASSES, ARCH_PRCTL_ANSWERED, ARCH_PRCTL_CHANGES_STATE };
enum arch_prctl_answer arch_prctl_answer(const uint64_t a[6], long *result);
