/* arch.h for x86-64. FS is the program's thread pointer, and GS points at the M. */
#pragma once
#include "barrow_layout.h"
#include "runtime/arch/compiler.h"
#include "runtime/arch/x86_64/assembly.h"

enum { PAGE = 4096, CACHE_LINE = 64, SYSCALL_SIZE = 2 };

/* Above any executable and its heap, and below what the kernel hands out until terabytes are used.
 */
#define OWN_ADDRESSES_BEGIN 0x660000000000UL
#define OWN_ADDRESSES_END 0x6f0000000000UL

#define CHECK_G_LAYOUT                                                                             \
    static_assert(offsetof(struct g, record.registers.r10) == G_R10 &&                             \
                      offsetof(struct g, record.registers.rax) == G_RAX &&                         \
                      offsetof(struct g, record.registers.r11) == G_R11 &&                         \
                      offsetof(struct g, record.registers.rsp) == G_RSP &&                         \
                      offsetof(struct g, exact) == G_EXACT &&                                      \
                      offsetof(struct g, vector_extent) == G_VECTOR_EXTENT &&                      \
                      VECTORS_ALL == ALL_VECTORS,                                                  \
                  "assembly.h")

#define CHECK_M_LAYOUT                                                                             \
    static_assert(offsetof(struct m, entry) == M_ENTRY && offsetof(struct m, self) == M_SELF &&    \
                      offsetof(struct m, current) == M_CURRENT &&                                  \
                      offsetof(struct m, stack_top) == M_STACK_TOP &&                              \
                      offsetof(struct m, scratch) == M_SCRATCH &&                                  \
                      offsetof(struct m, scratch[1]) == M_SCRATCH_2 &&                             \
                      offsetof(struct m, attention) == M_ATTENTION &&                              \
                      offsetof(struct m, in_program) == M_IN_PROGRAM,                              \
                  "assembly.h")

static inline long sys6(long number, long a, long b, long c, long d, long e, long f) {
    register long r10 __asm__("r10") = d, r8 __asm__("r8") = e, r9 __asm__("r9") = f;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
}

static inline void cpu_relax(void) { __builtin_ia32_pause(); }
static inline uint64_t cpu_ticks(void) { return __builtin_ia32_rdtsc(); }

static inline uintptr_t cpu_thread_pointer(void) {
    uintptr_t pointer;
    __asm__ volatile("rdfsbase %0" : "=r"(pointer));
    return pointer;
}

static inline void cpu_set_thread_pointer(uintptr_t pointer) {
    __asm__ volatile("wrfsbase %0" ::"r"(pointer));
}

static inline void *cpu_m_register(void) {
    void *base;
    __asm__ volatile("rdgsbase %0" : "=r"(base));
    return base;
}

static inline void cpu_set_m_register(const void *m) {
    __asm__ volatile("wrgsbase %0" ::"r"(m) : "memory");
}

static inline struct m *m_self(void) {
    struct m *m;
    __asm__ volatile("mov %%gs:%c1,%0" : "=r"(m) : "i"(M_SELF));
    return m;
}

static inline void cpu_set_entry(void (*entry)(void)) {
    __asm__ volatile("mov %0,%%gs:%c1" ::"r"(entry), "i"(M_ENTRY) : "memory");
}

static inline uintptr_t registers_pc(const struct barrow_registers *registers) {
    return registers->rip;
}

static inline uintptr_t registers_sp(const struct barrow_registers *registers) {
    return registers->rsp;
}

static inline uintptr_t registers_return_slot(const struct barrow_registers *registers) {
    return registers->rsp;
}

static inline long registers_call_number(const struct barrow_registers *registers) {
    return (int)registers->rax;
}

static inline void registers_set_pc(struct barrow_registers *registers, uintptr_t pc) {
    registers->rip = pc;
}

static inline void registers_set_sp(struct barrow_registers *registers, uintptr_t sp) {
    registers->rsp = sp;
}

static inline void registers_set_call_number(struct barrow_registers *registers, long number) {
    registers->rax = (uint64_t)number;
}

static inline void registers_set_result(struct barrow_registers *registers, long result) {
    registers->rax = (uint64_t)result;
}

static inline void registers_rewind_call(struct barrow_registers *registers) {
    registers->rip -= SYSCALL_SIZE;
}

/* A patched site leaves in r11 the place in its stub where the program goes on. */
static inline void registers_pass_call(struct barrow_registers *registers) {
    registers->rip = registers->r11;
}
