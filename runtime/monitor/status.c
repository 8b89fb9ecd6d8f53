#include "runtime/monitor/status.h"

#include "runtime/base/hidden_fd.h"
#include "runtime/base/log.h"
#include "runtime/base/pool.h"
#include "runtime/core/delay.h"
#include "runtime/core/trace.h"
#include "runtime/monitor/limits.h"
#include "runtime/wait/bound.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>

static struct hidden_fd descriptor PER_PROCESS;
static nanos started_at PER_PROCESS;

void status_start(void) {
    started_at = clock_now();
    struct rlimit size = {0};
    sys(SYS_prlimit64, 0, RLIMIT_FSIZE, NULL, &size);
    if (size.rlim_cur < sizeof *status_file) return; /* growing it would raise SIGXFSZ */
    long fd = sys(SYS_memfd_create, BARROW_STATUS_NAME, MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (hidden_fd_adopt(&descriptor, fd) < 0) return;
    fd = descriptor.number;
    long mapping = sys(SYS_ftruncate, fd, sizeof *status_file);
    if (mapping == 0) mapping = sys(SYS_fcntl, fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW);
    if (mapping == 0) mapping = pages_map_as(sizeof *status_file, MAP_SHARED, (int)fd);
    if (sys_failed(mapping)) {
        hidden_fd_close(&descriptor);
        return;
    }
    status_file = (struct barrow_status *)mapping;
    status_file->version = BARROW_LAYOUT_VERSION;
    memcpy(status_file->release, BARROW_VERSION, sizeof BARROW_VERSION);
    status_file->pid = runtime.pid;
    status_file->started_at = (uint64_t)started_at;
    status_file->g_chunks = (uintptr_t)&barrow_g_chunks;
    status_publish(started_at);
    __atomic_store_n(&status_file->magic, BARROW_LAYOUT_MAGIC, __ATOMIC_RELEASE);
}

void status_unmap(void) {
    if (status_file) sys(SYS_munmap, status_file, sizeof *status_file);
    status_file = NULL;
}

static uint32_t queued_on(struct p *p) {
    return run_queue_length(&p->queue) + (PEEK(p->queue.next) != NULL);
}

static void sum_over_ms(struct barrow_summary *summary) {
    lock(&ms.lock);
    memcpy(summary->counters, ms.counters, sizeof ms.counters);
    memcpy(summary->waiting, ms.waiting, sizeof ms.waiting);
    FOR_EACH (m, &ms.all, struct m, link) {
        for (int i = 0; i < BARROW_COUNTER_COUNT; i++) summary->counters[i] += m->counters[i];
        for (int i = 0; i < BARROW_WAIT_COUNT; i++) summary->waiting[i] += m->waiting[i];
    }
    unlock(&ms.lock);
    /* A wake-up may have been read without its park. */
    for (int i = 0; i < BARROW_WAIT_COUNT; i++)
        if ((int32_t)summary->waiting[i] < 0) summary->waiting[i] = 0;
}

void status_count(struct barrow_summary *summary) {
    sum_over_ms(summary);
    summary->gs_started = gs_started();
    summary->gs = gs_count();
    summary->peak_gs = gs.peak;
    summary->locked_gs = gs.locked;
    summary->threads = ms.count;
    summary->peak_threads = ms.peak;
    summary->max_threads = bounds_max_threads();
    summary->max_gs = limits_max_gs;
    summary->io_threads = bounds.io_threads;
    delays_sum(&summary->delays);
    summary->spinning_ms = sched.spinning;
    summary->idle_ms = sched.idle_m_count;
    summary->polling_ms = clusters_count_pollers();
    summary->blocked_ms = bounds.blocked;
    summary->maxprocs = sched.maxprocs;
    summary->idle_ps = ps_count_idle();
    summary->global_queue = 0;
    for (int i = 0; i < URGENCIES; i++) summary->global_queue += global_length(i);
    summary->runnable_gs = summary->global_queue;
    FOR_EACH_P (p) summary->runnable_gs += queued_on(p);
    summary->bound_count = bounds.count;
    summary->coroutines_yield = runtime.coroutines_yield;
}

static struct barrow_p describe_p(struct p *p) {
    struct m *m = p->m;
    struct g *g = m ? m->current : NULL;
    return (struct barrow_p){.state = !m           ? BARROW_P_IDLE
                                      : p->in_call ? BARROW_P_IN_CALL
                                                   : BARROW_P_RUNNING,
                             .queued = queued_on(p),
                             .m_tid = m ? m->tid : 0,
                             .g_tid = g ? g->record.tid : 0,
                             .switches = p->switches};
}

void status_publish(nanos now) {
    static uint64_t sequence PER_PROCESS;
    if (!status_file) return;
    struct barrow_summary *summary = &status_file->summary;
    __atomic_store_n(&status_file->sequence, ++sequence, __ATOMIC_SEQ_CST);
    summary->updated_at = (uint64_t)now;
    status_count(summary);
    FOR_EACH_P (p) summary->ps[p->id] = describe_p(p);
    for (uint32_t i = 0; i < bounds.count; i++) {
        const struct bound *bound = &bounds.all[i];
        summary->bounds[i] = (struct barrow_bound){.device = bound->device,
                                                   .completed = bound->completed,
                                                   .limit = bound->limit,
                                                   .blocked = bound->blocked,
                                                   .queued = bound->queued,
                                                   .automatic = !bounds.io_threads};
        memcpy(summary->bounds[i].name, bound->name, sizeof bound->name);
    }
    __atomic_store_n(&status_file->sequence, ++sequence, __ATOMIC_RELEASE);
}

void status_log_summary(void) {
    struct barrow_summary summary;
    status_count(&summary);
    const uint64_t *counters = summary.counters;
    log_line("state=active gs=%lu peak_gs=%u peak_threads=%u handoffs=%lu preemptions=%lu "
             "traps=%lu patched=%lu foreign_calls=%lu",
             summary.gs_started, summary.peak_gs, summary.peak_threads,
             counters[BARROW_COUNT_HANDOFFS], counters[BARROW_COUNT_PREEMPTIONS],
             counters[BARROW_COUNT_TRAPS], counters[BARROW_COUNT_PATCHED],
             counters[BARROW_COUNT_FOREIGN_CALLS]);
}

/* Logs the text if it is nearly full, so that a line is never cut. */
static void make_room(struct text *text) {
    if (text->size - text->length > 256) return;
    log_text(text);
    text->length = 0;
}

static bool add_g_detail(struct g *g, void *text) {
    static const char waits[][8] = {
#define X(name, word) word,
        BARROW_WAITS(X)
#undef X
    };
    const struct barrow_g *record = &g->record;
    make_room(text);
    text_add(text, "  G%d: status=%d(%s) m=%d lockedm=%d\n", record->tid, record->state,
             record->state == BARROW_G_WAITING ? waits[record->wait] : "", record->m_tid,
             g->locked_m ? g->locked_m->tid : -1);
    return false;
}

static void add_detail(struct text *text) {
    FOR_EACH_P (p) {
        struct barrow_p seen = describe_p(p);
        make_room(text);
        text_add(text, "  P%d: status=%u schedtick=%lu m=%d runqsize=%u\n", p->id, seen.state,
                 seen.switches, seen.m_tid ? seen.m_tid : -1, seen.queued);
    }
    lock(&ms.lock);
    FOR_EACH (m, &ms.all, struct m, link) {
        struct p *p = m->p;
        struct g *g = m->current, *owner = m->owner;
        make_room(text);
        text_add(text, "  M%d: p=%d curg=%d spinning=%s lockedg=%d\n", m->tid, p ? p->id : -1,
                 g ? g->record.tid : -1, m->spinning ? "true" : "false",
                 owner ? owner->record.tid : -1);
    }
    unlock(&ms.lock);
    gs_visit(add_g_detail, text);
}

/* A line of its own, since programs parse Go's. */
static void add_time_and_gs(struct text *text, const struct barrow_summary *summary) {
    text_add(text, "barrow: time=");
    text_add_utc(text, clock_read(CLOCK_REALTIME) / MILLISECOND);
    text_add(text, " pid=%d gs=%u runnable=%u blocked_threads=%u\n", runtime.pid, summary->gs,
             summary->runnable_gs, summary->blocked_ms);
}

void status_log_schedtrace(nanos now) {
    char buffer[4096];
    struct text text = TEXT_IN(buffer);
    struct barrow_summary summary;
    status_count(&summary);
    text_add(&text,
             "SCHED %ldms: gomaxprocs=%u idleprocs=%u threads=%u spinningthreads=%u "
             "needspinning=0 idlethreads=%u runqueue=%u [",
             (now - started_at) / MILLISECOND, summary.maxprocs, summary.idle_ps, summary.threads,
             summary.spinning_ms, summary.idle_ms + summary.polling_ms, summary.global_queue);
    for (uint32_t id = 0; id < summary.maxprocs; id++)
        text_add(&text, id ? " %u" : "%u", queued_on(&sched.ps[id]));
    text_add(&text, "]\n");
    if (runtime.schedtime) add_time_and_gs(&text, &summary);
    if (runtime.scheddetail) add_detail(&text);
    log_text(&text);
}
