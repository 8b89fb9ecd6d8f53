/* Turning the process's only thread into the first G, and what the scheduler asks of this layer. */
#include "interpose/fd/fd.h"
#include "interpose/futex/futex.h"
#include "interpose/interpose.h"
#include "interpose/memory/stacks.h"
#include "interpose/process/process.h"
#include "interpose/state/state.h"
#include "interpose/table.h"
#include "interpose/task/rseq.h"
#include "runtime/base/log.h"
#include "runtime/runtime.h"

#include <linux/prctl.h>

static uint64_t first_mask;

static void m_prepare(struct m *m) {
    stack_t stack = m_signal_stack(m);
    sys(SYS_sigaltstack, &stack);
    if (m != ms.sysmon) interpose.start_dispatch();
}

static void m_started(struct m *m) {
    m_prepare(m);
    m_mask(SIG_SETMASK, m == ms.sysmon ? ~SIGNAL_BIT(POKE_SIGNAL) : ~ALWAYS_OPEN);
}

static void sysmon_signal(const siginfo_t *info) {
    if (info->si_code == SI_TIMER)
        timer_signal_forward(info);
    else if (!signal_is_barrows(info))
        signal_hold(info, 0);
    signals_sort_strays();
    timers_answer_flush();
}

static void housekeeping(nanos now) {
    (void)now;
    stacks_trim(false);
}

static void thread_limit(struct g *g, const char *which) {
    char site[256];
    interpose.describe_call_site(&g->record.registers, site, sizeof site);
    log_line("reached %s with %u threads: %s at %s waits for one", which, ms.count,
             call_name(number_of(thread_of(g))), site);
}

static void first_g_made(struct g *g) {
    struct thread *t = thread_of(g);
    struct barrow_g *record = &g->record;
    registers_from_context(&record->registers, &(mcontext_t){0}); /* for the segments */
    record->fs_base = cpu_thread_pointer();
    sys(SYS_prctl, PR_GET_NAME, record->name);
    sys(SYS_prctl, PR_GET_TID_ADDRESS, &t->tid_word);
    sys(SYS_get_robust_list, 0, &t->robust_list, &(size_t){0});
    sys(SYS_sigaltstack, NULL, &t->signals.alternate);
    t->signals.alternate.ss_flags &= STACK_AUTODISARM;
    t->signals.mask = first_mask;
    t->signals.has_mask = true;
    record->cpu_time = (uint64_t)MAX(clock_of_thread(runtime.pid), 0);
    seccomp_adopt(t);
    actions_adopt();
    first_thread_adopt(t);
    t->rseq = interpose.first_rseq;
    g->marks_m = t->rseq.area;
    rseq_attach(t);
    signals_start_listening(t, first_mask);
    m_prepare(ms.first);
}

const char *interpose_start(const struct interpose_options *options,
                            struct runtime_options *scheduler, uint64_t mask) {
    interpose = *options;
    first_mask = mask;
    call_kinds_start();
    scheduler->g_size = sizeof(struct thread);
    scheduler->g_cleared = offsetof(struct thread, wait);
    struct runtime_hooks *hooks = &scheduler->hooks;
    hooks->m_started = m_started;
    hooks->attend = signals_deliver;
    hooks->put_down = signals_put_down;
    hooks->tend = signals_tend;
    hooks->signals_pending = signals_notice;
    hooks->wall_clock_set = calls_follow_wall_clock;
    hooks->sysmon_signal = sysmon_signal;
    hooks->housekeeping = housekeeping;
    hooks->thread_limit = thread_limit;
    hooks->first_g_made = first_g_made;
    const char *failure = "memory is short";
    if (futex_start()) {
        if (descriptors_start() && (failure = runtime_start(scheduler))) descriptors_stop();
        if (failure) futex_stop();
    }
    return failure;
}

void interpose_open_signals(void) { m_mask(SIG_SETMASK, ~(ALWAYS_OPEN | ms.first->mailbox->open)); }
