/* How the scheduler is set up, and what it needs from the layers above. Neither changes once it
 * has started. */
#pragma once
#include "runtime/base/clock.h"

#include <signal.h>

struct g;
struct m;

enum {
    POKE_SIGNAL = SIGURG,   /* interrupts an M */
    SYSMON_SIGNAL = SIGSYS, /* wakes sysmon, which blocks it and waits for it */
};

struct runtime_hooks {
    void (*gate)(void), (*bypass)(void); /* where a patched site goes, or goes if not a G's */
    void (*m_started)(struct m *m);      /* on each new M, which has every signal blocked */
    void (*enter_program)(struct g *g);  /* does not return */
    void (*attend)(struct g *g);         /* the G has `attention` set, and is about to run */
    void (*put_down)(struct g *g);       /* the G has `marks_m` set, and has left the M */
    void (*signals_pending)(void);       /* the kernel holds a new signal for the process */
    void (*wall_clock_set)(void);
    void (*sysmon_signal)(const siginfo_t *info);         /* sysmon received SYSMON_SIGNAL */
    void (*housekeeping)(nanos now);                      /* every few seconds */
    void (*thread_limit)(struct g *g, const char *which); /* the first G that has to wait */

    nanos (*tend)(nanos now); /* optional: whenever sysmon wakes; returns when it next must */

    /* Optional. Starting can no longer fail, and no other hook has been called yet. */
    void (*first_g_made)(struct g *g);
};

struct runtime_options {
    struct runtime_hooks hooks;
    size_t g_size;     /* the layer above keeps its state behind each struct g */
    size_t g_cleared;  /* how much of that a new G has as zeros */
    unsigned maxprocs; /* 0: as many as the CPUs allow */
    unsigned max_threads;
    unsigned max_gs;     /* 0: no cap */
    unsigned io_threads; /* 0: automatic */
    unsigned schedtrace_ms;
    bool scheddetail, schedtime, coroutines_yield;
    uint64_t seed; /* unless 0, scheduling is perturbed to shake out races */
    int pid;
};

extern struct runtime_options runtime;
