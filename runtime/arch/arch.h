/* runtime/arch: all that the scheduler needs of the processor. The headers here declare it, and a
 * folder for each processor defines it. They use nothing else of barrow's.
 *
 * Outside the folders named arch/, no code has assembly or names a register. */
#pragma once
#include "barrow_layout.h"
#include "runtime/arch/compiler.h"

struct m;

/* A real system call. */
static inline long sys6(long number, long a, long b, long c, long d, long e, long f);

/* For the body of a loop that spins. */
static inline void cpu_relax(void);

/* A counter that rises quickly, in no particular unit. */
static inline uint64_t cpu_ticks(void);

/* The program's thread pointer, through which it finds its TLS. */
static inline uintptr_t cpu_thread_pointer(void);
static inline void cpu_set_thread_pointer(uintptr_t pointer);

/* Each kernel thread of barrow's has a register that points at its M. */
static inline void *cpu_m_register(void);
static inline void cpu_set_m_register(const void *m);

/* Only behind the gate: the program's code may be moved to another M at any instruction. */
static inline struct m *m_self(void);

/* Where this M's patched sites jump. */
static inline void cpu_set_entry(void (*entry)(void));

/* The parts of a G's saved registers that have a meaning on every processor. The call's number is
 * there only until its result is set. */
static inline uintptr_t registers_pc(const struct barrow_registers *registers);
static inline uintptr_t registers_sp(const struct barrow_registers *registers);
static inline long registers_call_number(const struct barrow_registers *registers);
static inline void registers_set_pc(struct barrow_registers *registers, uintptr_t pc);
static inline void registers_set_sp(struct barrow_registers *registers, uintptr_t sp);
static inline void registers_set_call_number(struct barrow_registers *registers, long number);
static inline void registers_set_result(struct barrow_registers *registers, long result);

/* Where the return address is, if the call was made by a function that has no frame. */
static inline uintptr_t registers_return_slot(const struct barrow_registers *registers);

/* Sends registers that were saved at a system call back to make it again, or on to what follows it.
 * After either they must be restored exactly. */
static inline void registers_rewind_call(struct barrow_registers *registers);
static inline void registers_pass_call(struct barrow_registers *registers);

#define CLONE_OWN_THREAD                                                                           \
    (CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD | CLONE_SYSVSEM |            \
     CLONE_CHILD_CLEARTID)

/* clone, for an M. The new thread calls run(m), which never returns. */
long m_clone(unsigned long flags, void *stack, _Atomic int *alive, void (*run)(struct m *),
             struct m *m);

/* This also gives PAGE, CACHE_LINE, the OWN_ADDRESSES where barrow maps its memory, and
 * CHECK_G_LAYOUT and CHECK_M_LAYOUT, which assert that the assembly finds the fields of those
 * structures. */
#if defined(__x86_64__)
#include "runtime/arch/x86_64/cpu.h"
#endif
