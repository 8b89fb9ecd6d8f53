/* Runs the whole scheduler, with no program and no gate above it.
 *
 * An actor is a G that calls one step over and over. Between the calls it "runs the program", where
 * the stage checks what the scheduler promises: one M for each G, a P for each M, the right M for a
 * locked G, and the G's own registers. Each run is a child process, since the scheduler cannot be
 * stopped. Ms have no TLS of their own, so actors call no libc and use CHECK instead of cmocka. */
#pragma once
#include "runtime/runtime.h"
#include "runtime/wait/handoff.h"
#include "tests/unit/unit.h"

struct actor {
    struct g g;
    enum step (*act)(struct actor *self);
    void (*program)(struct actor *self); /* optional; it can be preempted when it returns */
    unsigned index, phase, round;
    nanos until;
    _Atomic bool in_program;
};

struct scene {
    void (*cast)(void);   /* a step of the first G, which starts the actors */
    void (*verify)(void); /* optional; when they have all left */
    unsigned only_ps;     /* 0: with 1, 2 and 8 */
    unsigned max_threads, io_threads;
    unsigned kernel_limit; /* threads that the kernel is made to seem to allow, or 0 */
    bool orderly;          /* it depends on the order of Gs, so it is not also run perturbed */
};

/* Fails the cmocka test unless every run ends well. */
void stage_play(struct scene scene);

#define CHECK(condition)                                                                           \
    ((condition) ? (void)0 : stage_fail(__FILE__ ":" STRINGIFY(__LINE__) ": " #condition))
NORETURN void stage_fail(const char *what);

/* The first only makes it; the second queues it too. */
struct actor *actor_make(enum step (*act)(struct actor *), unsigned index);
struct actor *actor_start(enum step (*act)(struct actor *), unsigned index);

/* For a step to return. */
enum step actor_leave(struct actor *self);
enum step actor_wait(struct actor *self);
enum step actor_nap(struct actor *self, nanos length);

/* Blocks the kernel thread until the latch is open. */
void latch_wait(_Atomic uint32_t *latch);
void latch_open(_Atomic uint32_t *latch);

uint64_t stage_counter(enum barrow_counter counter);

/* For tests of starting itself. */
struct runtime_options stage_options(unsigned ps);
void stage_in_child(void (*function)(void), const char *description);
extern _Atomic unsigned stage_kernel_limit, stage_ms_started, stage_limit_reports;
