/* runtime/base: what a C library would give. It has lists, locks, memory, text, the log, clocks and
 * timers, and uses only runtime/arch. Nothing here knows of Gs, Ms or Ps.
 *
 * This header is for all code "behind the gate": the code that runs when the program makes a system
 * call or takes a signal. That code interrupts libc, perhaps inside malloc, so it calls no libc,
 * touches no TLS and uses no vector register. tests/structure checks this. */
#pragma once
#include "runtime/arch/arch.h"
#include "runtime/base/sandbox.h"

#include <errno.h>
#include <stdatomic.h>
#include <sys/syscall.h>

/* PEEK and STORE order nothing. They are for a value that is a hint, or that a lock orders. */
#define PEEK(variable) atomic_load_explicit(&(variable), memory_order_relaxed)
#define STORE(variable, value) atomic_store_explicit(&(variable), value, memory_order_relaxed)
#define ACQUIRE(variable) atomic_load_explicit(&(variable), memory_order_acquire)
#define RELEASE(variable, value) atomic_store_explicit(&(variable), value, memory_order_release)

/* State that a fork child must not inherit. It starts as zeros, and is zeroed again when barrow
 * wakes up in the child. */
#define PER_PROCESS __attribute__((section("barrow_per_process")))

NORETURN void fatal(const char *why);

#define STRINGIFY_(x) #x
#define STRINGIFY(x) STRINGIFY_(x)
#ifdef NDEBUG
#define ASSERT(condition) ((void)sizeof(condition))
#else
#define ASSERT(condition)                                                                          \
    ((condition) ? (void)0 : fatal(__FILE__ ":" STRINGIFY(__LINE__) ": " #condition))
#endif

static inline long sys_if_allowed(long number, long a, long b, long c, long d, long e, long f) {
    return UNLIKELY(sandbox_refuses(number)) ? -ENOSYS : sys6(number, a, b, c, d, e, f);
}

/* sys(SYS_close, fd): a system call of barrow's own, which returns minus the errno when it fails.
 */
#define sys(...) SYS_PADDED(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
#define SYS_PADDED(number, a, b, c, d, e, f, ...)                                                  \
    sys_if_allowed(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))

static inline bool sys_failed(long result) { return (unsigned long)result > -4096UL; }

static inline uint64_t random_next(uint64_t *state) {
    uint64_t mixed = *state += 0x9e3779b97f4a7c15;
    mixed = (mixed ^ mixed >> 30) * 0xbf58476d1ce4e5b9;
    return mixed ^ mixed >> 31;
}
