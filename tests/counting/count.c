/* What makes libbarrow-counting.so count. Its code behind the gate is compiled for
 * ThreadSanitizer, which calls a function for every access to memory, and these are those
 * functions. So nothing is counted by annotation, and nothing can be forgotten.
 *
 * A write counts if another P, or sysmon, wrote that cache line last. It is "shared" in the Ps
 * themselves and in static data, and "moved" in what belongs to one G or descriptor, which has come
 * from another P. A global lock is one in the library's static data. At exit one line gives the
 * totals. */
#include "runtime/base/log.h"
#include "runtime/core/p.h"

#define HIDDEN __attribute__((visibility("hidden")))
extern const char library_start[] __asm__("__ehdr_start") HIDDEN;
extern const char library_end[] __asm__("_end") HIDDEN;

enum { LINES = 1 << 20, WRITER_BITS = 16 };

static _Atomic uint64_t last_writers[LINES]; /* a line's number, and then its writer */
static _Atomic uint64_t global_locks, shared_writes, moved_writes;

static bool is_static(const volatile void *address) {
    return (uintptr_t)address >= (uintptr_t)library_start &&
           (uintptr_t)address < (uintptr_t)library_end;
}

static void note_write(const volatile void *address) {
    const struct m *m = cpu_m_register() ? m_self() : NULL;
    if (!m) return;
    const struct p *p = m->p ? m->p : m->last_p;
    uint64_t line = (uintptr_t)address / CACHE_LINE;
    uint64_t writer = p && m != ms.sysmon ? (uint64_t)p->id : BARROW_MAX_PS;
    _Atomic uint64_t *slot = &last_writers[line * 0x9e3779b97f4a7c15 >> 44];
    uint64_t last = PEEK(*slot), now = line << WRITER_BITS | writer;
    if (last == now) return;
    /* An M's own memory goes with it from P to P. */
    bool is_own =
        (uintptr_t)address - (uintptr_t)m < sizeof *m || m_on_own_stacks(m, (uintptr_t)address);
    bool is_in_p = (uintptr_t)address - (uintptr_t)sched.ps < BARROW_MAX_PS * sizeof *sched.ps;
    if (last >> WRITER_BITS == line && !is_own)
        ++*(is_static(address) || is_in_p ? &shared_writes : &moved_writes);
    STORE(*slot, now);
}

/* Taking a lock exchanges a 1 into a word of 32 bits, and nothing else does. */
static void note_exchange(const volatile void *address, size_t size, uint64_t value) {
    if (size == sizeof(uint32_t) && value == 1 && is_static(address)) global_locks++;
}

static __attribute__((destructor)) void report(void) {
    if (cpu_m_register())
        log_line("global_locks=%lu shared_writes=%lu moved_writes=%lu", global_locks, shared_writes,
                 moved_writes);
}

/* NOLINTBEGIN: the compiler chooses these names and signatures */
#define HOOK HIDDEN __attribute__((used))
#define IGNORED(name)                                                                              \
    HOOK void __tsan_##name(void) {}
#define WRITES(name)                                                                               \
    HOOK void __tsan_##name(void *address) { note_write(address); }

#define UPDATE(bits, name)                                                                         \
    HOOK uint##bits##_t __tsan_atomic##bits##_##name(uint##bits##_t *at, uint##bits##_t value) {   \
        note_write(at);                                                                            \
        return __atomic_##name(at, value, __ATOMIC_SEQ_CST);                                       \
    }

#define COMPARE(bits, name)                                                                        \
    HOOK bool __tsan_atomic##bits##_##name(uint##bits##_t *at, uint##bits##_t *old,                \
                                           uint##bits##_t value) {                                 \
        note_write(at);                                                                            \
        return __atomic_compare_exchange_n(at, old, value, 0, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST); \
    }

#define ATOMICS(bits)                                                                              \
    HOOK uint##bits##_t __tsan_atomic##bits##_load(uint##bits##_t *at) {                           \
        return __atomic_load_n(at, __ATOMIC_SEQ_CST);                                              \
    }                                                                                              \
    HOOK void __tsan_atomic##bits##_store(uint##bits##_t *at, uint##bits##_t value) {              \
        note_write(at);                                                                            \
        __atomic_store_n(at, value, __ATOMIC_SEQ_CST);                                             \
    }                                                                                              \
    HOOK uint##bits##_t __tsan_atomic##bits##_exchange(uint##bits##_t *at, uint##bits##_t value) { \
        note_write(at);                                                                            \
        note_exchange(at, sizeof *at, value);                                                      \
        return __atomic_exchange_n(at, value, __ATOMIC_SEQ_CST);                                   \
    }

/* clang-format off */
#define UPDATES(bits) UPDATE(bits, fetch_add) UPDATE(bits, fetch_sub) UPDATE(bits, fetch_and) \
    UPDATE(bits, fetch_or) COMPARE(bits, compare_exchange_strong) COMPARE(bits, compare_exchange_weak)
UPDATES(8) UPDATES(16) UPDATES(32) UPDATES(64)
ATOMICS(8) ATOMICS(16) ATOMICS(32) ATOMICS(64)
WRITES(write1) WRITES(write2) WRITES(write4) WRITES(write8) WRITES(write16) WRITES(write_range)
IGNORED(read1) IGNORED(read2) IGNORED(read4) IGNORED(read8) IGNORED(read16) IGNORED(read_range)
IGNORED(init) IGNORED(atomic_signal_fence)
HOOK void __tsan_atomic_thread_fence(void) { atomic_thread_fence(memory_order_seq_cst); }
/* NOLINTEND */
