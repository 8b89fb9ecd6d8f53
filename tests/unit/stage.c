#include "tests/unit/stage.h"

#include "runtime/base/log.h"
#include "runtime/core/poke.h"
#include "runtime/monitor/status.h"
#include "runtime/sched/schedule.h"

#include <limits.h>
#include <linux/futex.h>
#include <poll.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* Only a hang takes this long. */
enum { PATIENCE_MS = 30000 };

_Atomic unsigned stage_kernel_limit, stage_ms_started, stage_limit_reports;

static struct scene scene;
static struct runtime_options options;
static struct actor *director;
static _Atomic unsigned on_stage;
static uint64_t fs_base;

void stage_fail(const char *what) {
    log_line("failed: %s", what);
    for (;;) sys(SYS_exit_group, 1);
}

/* Stands in for RLIMIT_NPROC, which does not bind root and counts other processes. */
typedef long clone_function(unsigned long, void *, _Atomic int *, void (*)(struct m *), struct m *);
clone_function __real_m_clone, __wrap_m_clone;

long __wrap_m_clone(unsigned long flags, void *stack, _Atomic int *alive, void (*run)(struct m *),
                    struct m *m) {
    if (stage_kernel_limit && ms.count >= stage_kernel_limit) return -EAGAIN;
    return __real_m_clone(flags, stack, alive, run, m);
}

void latch_wait(_Atomic uint32_t *latch) {
    while (!*latch) sys(SYS_futex, latch, FUTEX_WAIT_PRIVATE, 0);
}

void latch_open(_Atomic uint32_t *latch) {
    *latch = 1;
    sys(SYS_futex, latch, FUTEX_WAKE_PRIVATE, INT_MAX);
}

uint64_t stage_counter(enum barrow_counter counter) {
    struct barrow_summary summary;
    status_count(&summary);
    return summary.counters[counter];
}

static enum step call_act(struct g *g) {
    struct actor *actor = (struct actor *)g;
    CHECK(m_self()->current == g && !actor->in_program);
    return actor->act(actor);
}

/* A rounding mode and a value of xmm7 to tell each actor's registers from its neighbours'. */
static uint32_t mxcsr_of(const struct actor *actor) { return 0x1f80 | actor->index % 4 << 13; }

static void check_registers(const struct actor *actor) {
    uint32_t mxcsr, mark;
    __asm__ volatile("stmxcsr %0\n movd %%xmm7,%1" : "=m"(mxcsr), "=r"(mark));
    CHECK(mxcsr == mxcsr_of(actor) && mark == (uint32_t)actor->g.record.tid);
}

struct actor *actor_make(enum step (*act)(struct actor *), unsigned index) {
    struct actor *actor = (struct actor *)g_create(0);
    CHECK(actor);
    actor->act = act;
    actor->index = index;
    actor->g.record.fs_base = fs_base;
    actor->g.vector_extent = VECTORS_BASIC;
    vectors_save(&actor->g.vectors, VECTORS_CONTROL);
    actor->g.vectors.words.mxcsr = mxcsr_of(actor);
    actor->g.vectors.has_xmm = true;
    memcpy(actor->g.vectors.xmm[7], &actor->g.record.tid, sizeof actor->g.record.tid);
    on_stage++;
    return actor;
}

struct actor *actor_start(enum step (*act)(struct actor *), unsigned index) {
    struct actor *actor = actor_make(act, index);
    g_ready(&actor->g, false);
    return actor;
}

enum step actor_leave(struct actor *self) {
    g_withdraw(&self->g);
    if (--on_stage == 0) g_wake(&director->g);
    return STEP_EXIT;
}

enum step actor_wait(struct actor *self) { return g_park(&self->g, BARROW_WAIT_FUTEX, 0, NEVER); }

enum step actor_nap(struct actor *self, nanos length) {
    return g_park(&self->g, BARROW_WAIT_SLEEP, 0, clock_now() + length);
}

static enum step direct(struct actor *self) {
    if (self->phase++ == 0) scene.cast();
    if (on_stage) return actor_wait(self);
    /* The last actor wakes it before the scheduler has cleared up. */
    if (gs.locked || bounds.blocked) return actor_nap(self, MILLISECOND);
    CHECK(gs_count() == 1 && !bounds.queued && ms.peak <= bounds_max_threads());
    if (scene.verify) scene.verify();
    for (;;) sys(SYS_exit_group, 0);
}

static NORETURN void enter_program(struct g *g) {
    for (struct m *m = m_self();; g = schedule_run(m)) {
        struct actor *actor = (struct actor *)g;
        CHECK(m->current == g && !atomic_exchange(&actor->in_program, true));
        /* Read first: sysmon marks the M before it takes the P. */
        bool has_p = m->p && m->p->m == m;
        CHECK(g->detached ? !m->p : has_p || m->tenure == P_GONE);
        CHECK(m != ms.sysmon && (m != ms.first || actor == director));
        CHECK(m->owner == g || m_is_clean(m) || g->locked_m == m);
        if (actor != director) check_registers(actor);
        m->in_program = true;
        if (actor->program) actor->program(actor);
        m->in_program = false;
        actor->in_program = false;
        g->step = call_act;
    }
}

static void on_poke(int signal) {
    (void)signal;
    poke_received(m_self());
    m_self()->attention = true;
}

static void m_started(struct m *m) {
    CHECK(m == m_self() && director);
    stage_ms_started++;
    sys(SYS_rt_sigprocmask, SIG_UNBLOCK, &(uint64_t){1UL << (POKE_SIGNAL - 1)}, NULL, 8);
}

static void first_g_made(struct g *g) {
    director = (struct actor *)g;
    director->act = direct;
}

static void attend(struct g *g) { g->attention = false; }
static void ignore(void) {}
static void ignore_signal(const siginfo_t *info) { (void)info; }
static void housekeeping(nanos now) { (void)now; }

static void thread_limit(struct g *g, const char *which) {
    CHECK(g && which);
    stage_limit_reports++;
}

struct runtime_options stage_options(unsigned ps) {
    return (struct runtime_options){.hooks = {.m_started = m_started,
                                              .enter_program = enter_program,
                                              .attend = attend,
                                              .signals_pending = ignore,
                                              .wall_clock_set = ignore,
                                              .sysmon_signal = ignore_signal,
                                              .housekeeping = housekeeping,
                                              .thread_limit = thread_limit,
                                              .first_g_made = first_g_made},
                                    .g_size = sizeof(struct actor),
                                    .g_cleared = sizeof(struct actor),
                                    .maxprocs = ps,
                                    .max_threads = 10000};
}

void stage_in_child(void (*function)(void), const char *description) {
    fflush(NULL);
    pid_t child = fork();
    assert_true(child >= 0);
    if (child == 0) {
        sigset_t all;
        sigfillset(&all);
        sigprocmask(SIG_SETMASK, &all, NULL);
        sigaction(POKE_SIGNAL, &(struct sigaction){.sa_handler = on_poke}, NULL);
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        function();
        _exit(0);
    }
    struct pollfd end = {(int)sys(SYS_pidfd_open, child), POLLIN, 0};
    bool hangs = end.fd >= 0 && poll(&end, 1, PATIENCE_MS) == 0;
    if (hangs) kill(child, SIGKILL);
    close(end.fd);
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    if (status) fail_msg("%s: %s, status %#x", description, hangs ? "hung" : "failed", status);
}

static void perform(void) {
    __asm__ volatile("rdfsbase %0" : "=r"(fs_base));
    stage_kernel_limit = scene.kernel_limit;
    CHECK(!runtime_start(&options));
    m_started(m_self());
    enter_program(&director->g);
}

void stage_play(struct scene chosen) {
    static const unsigned counts[] = {1, 2, 8};
    scene = chosen;
    for (size_t i = 0; i < (scene.only_ps ? 1 : COUNT_OF(counts)); i++) {
        for (int perturbed = 0; perturbed <= !scene.orderly; perturbed++) {
            options = stage_options(scene.only_ps ? scene.only_ps : counts[i]);
            options.io_threads = scene.io_threads;
            options.seed = perturbed ? unit_seed() << 1 | 1 : 0;
            if (scene.max_threads) options.max_threads = scene.max_threads;
            char description[64];
            snprintf(description, sizeof description, "%u Ps%s", options.maxprocs,
                     perturbed ? ", perturbed" : "");
            stage_in_child(perform, description);
        }
    }
}
