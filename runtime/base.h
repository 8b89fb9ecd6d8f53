/* What all code behind the gate shares. That code interrupts libc, perhaps inside malloc, so it
 * calls no libc, touches no TLS and uses no vector register; tests/structure checks this. */
#pragma once
#include <assert.h>
#include <errno.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h> /* bytes.S defines the few that are used */
#include <sys/syscall.h>

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define NORETURN __attribute__((noreturn))
#define INLINE inline __attribute__((always_inline))
#define WHOLE __attribute__((flatten)) /* inlines all that it calls, but what is APART or COLD */
#define APART __attribute__((noinline))
#define COLD __attribute__((cold, noinline))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define CONTAINER_OF(pointer, type, field) ((type *)((char *)(pointer)-offsetof(type, field)))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define ROUND_UP(size, unit) (((size) + (unit)-1) / (unit) * (unit))

/* For a value that is a hint, or that something else orders. */
#define PEEK(variable) atomic_load_explicit(&(variable), memory_order_relaxed)
#define POKE(variable, value) atomic_store_explicit(&(variable), value, memory_order_relaxed)
#define ACQUIRE(variable) atomic_load_explicit(&(variable), memory_order_acquire)
#define RELEASE(variable, value) atomic_store_explicit(&(variable), value, memory_order_release)

/* State that a fork child must not inherit. It starts as zeros, and is zeroed again when barrow
 * wakes up in the child. */
#define PER_PROCESS __attribute__((section("barrow_per_process")))

enum { PAGE = 4096, CACHE_LINE = 64 };

NORETURN void fatal(const char *why);

#define STRINGIFY_(x) #x
#define STRINGIFY(x) STRINGIFY_(x)
#ifdef NDEBUG
#define ASSERT(condition) ((void)sizeof(condition))
#else
#define ASSERT(condition)                                                                          \
    ((condition) ? (void)0 : fatal(__FILE__ ":" STRINGIFY(__LINE__) ": " #condition))
#endif

static inline long sys6(long number, long a, long b, long c, long d, long e, long f) {
    register long r10 __asm__("r10") = d, r8 __asm__("r8") = e, r9 __asm__("r9") = f;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
}

/* sys(SYS_close, fd): a real system call, which returns minus the errno when it fails. */
#define sys(...) SYS_PADDED(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
#define SYS_PADDED(number, a, b, c, d, e, f, ...)                                                  \
    sys6(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))

static inline bool sys_failed(long result) { return (unsigned long)result > -4096UL; }

static inline void cpu_relax(void) { __builtin_ia32_pause(); }

static inline uint64_t random_next(uint64_t *state) {
    uint64_t mixed = *state += 0x9e3779b97f4a7c15;
    mixed = (mixed ^ mixed >> 30) * 0xbf58476d1ce4e5b9;
    return mixed ^ mixed >> 31;
}
