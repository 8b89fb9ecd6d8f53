/* Run-time control of barrow, for programs that can be rebuilt. See barrow(3).
 *
 * The header needs no link flag: it looks the library up when first called. Without barrow every
 * call does nothing and returns 0. No call changes errno. */
#ifndef BARROW_H
#define BARROW_H

#include <dlfcn.h>
#include <errno.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Fields are only ever added, at the end. */
struct barrow_stats {
    uint64_t gs;         /* the program's threads */
    uint64_t peak_gs;    /* the most there have been at once */
    uint64_t gs_started; /* how many there have ever been */
    uint64_t threads;    /* kernel threads */
    uint64_t peak_threads;
    uint64_t blocked_threads; /* kernel threads in a slow call, without a P */
    uint64_t maxprocs;
    uint64_t max_threads;
    uint64_t handoffs;
    uint64_t preemptions;
    uint64_t traps;
    uint64_t patched;
    uint64_t foreign_calls;
};

/* What the functions below ask of the library. The numbers never change. */
enum barrow_request {
    BARROW_REQUEST_ACTIVE,
    BARROW_REQUEST_LOCK,
    BARROW_REQUEST_UNLOCK,
    BARROW_REQUEST_ENTER_SYSCALL,
    BARROW_REQUEST_EXIT_SYSCALL,
    BARROW_REQUEST_MAXPROCS,
    BARROW_REQUEST_MAX_THREADS,
    BARROW_REQUEST_STATS
};

static __inline__ long barrow_ask_(enum barrow_request request, long number, void *pointer) {
    static void *found;
    static int looked;
    long (*control)(int, long, void *);
    void *address;
    if (!__atomic_load_n(&looked, __ATOMIC_ACQUIRE)) {
        int saved = errno;
        address = dlsym((void *)0, "barrow_control"); /* RTLD_DEFAULT needs _GNU_SOURCE */
        if (!address) (void)dlerror();
        __atomic_store_n(&found, address, __ATOMIC_RELAXED);
        __atomic_store_n(&looked, 1, __ATOMIC_RELEASE);
        errno = saved;
    }
    address = __atomic_load_n(&found, __ATOMIC_RELAXED);
    memcpy(&control, &address, sizeof control);
    return address ? control((int)request, number, pointer) : 0;
}

/* 1 if the program's threads run on barrow. */
static __inline__ int barrow_active(void) {
    return (int)barrow_ask_(BARROW_REQUEST_ACTIVE, 0, NULL);
}

/* Keeps the calling thread on one kernel thread, which runs no other. The calls nest. */
static __inline__ void barrow_lock_os_thread(void) { barrow_ask_(BARROW_REQUEST_LOCK, 0, NULL); }

static __inline__ void barrow_unlock_os_thread(void) {
    barrow_ask_(BARROW_REQUEST_UNLOCK, 0, NULL);
}

/* Brackets code that holds its kernel thread for long, so that other threads run meanwhile. */
static __inline__ void barrow_enter_syscall(void) {
    barrow_ask_(BARROW_REQUEST_ENTER_SYSCALL, 0, NULL);
}

static __inline__ void barrow_exit_syscall(void) {
    barrow_ask_(BARROW_REQUEST_EXIT_SYSCALL, 0, NULL);
}

/* Each sets a limit and returns its previous value. 0 only asks. */
static __inline__ int barrow_maxprocs(int count) {
    return (int)barrow_ask_(BARROW_REQUEST_MAXPROCS, count, NULL);
}

static __inline__ int barrow_set_max_threads(int count) {
    return (int)barrow_ask_(BARROW_REQUEST_MAX_THREADS, count, NULL);
}

/* Fills `size` bytes, with zeros where there is nothing to say. Returns 1 on barrow. */
#if defined(__cplusplus) && defined(__GNUC__)
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wshadow" /* named like its structure, as stat is */
#endif
static __inline__ int barrow_stats(struct barrow_stats *stats, size_t size) {
    if (!stats) return 0;
    memset(stats, 0, size);
    return (int)barrow_ask_(BARROW_REQUEST_STATS, (long)size, stats);
}
#if defined(__cplusplus) && defined(__GNUC__)
#pragma GCC diagnostic pop
#endif

#ifdef __cplusplus
}
#endif

#endif
