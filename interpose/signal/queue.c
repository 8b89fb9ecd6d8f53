/* A queue of signals, which merges them as the kernel's does. The caller provides the locking. */
#include "interpose/signal/signal.h"
#include "runtime/base/pool.h"

#include <sys/resource.h>

static _Atomic uint64_t queued_count PER_PROCESS;

bool signals_any_queued(void) { return queued_count; }

struct queued_signal *queued_signal_remake(const siginfo_t *info) {
    struct queued_signal *queued = memory_take(sizeof *queued);
    if (!queued) return NULL;
    queued->info = *info;
    queued_count++;
    return queued;
}

/* One from another process has passed the kernel's own check, and must not be lost now. */
struct queued_signal *queued_signal_make(const siginfo_t *info) {
    struct rlimit limit = {0};
    bool is_over_limit = info->si_signo > SIGNAL_SET_ID && info->si_code != SI_TIMER &&
                         info->si_code != SI_USER && info->si_pid == runtime.pid &&
                         sys(SYS_prlimit64, 0, RLIMIT_SIGPENDING, NULL, &limit) == 0 &&
                         queued_count >= limit.rlim_cur;
    return is_over_limit ? NULL : queued_signal_remake(info);
}

void queued_signal_free(struct queued_signal *queued) {
    memory_give(queued, sizeof *queued);
    queued_count--;
}

bool queued_signal_finish(struct queued_signal *queued, siginfo_t *info) {
    if (!queued) return false;
    *info = queued->info;
    queued_signal_free(queued);
    return true;
}

/* A timer has one signal pending at most, which counts the rest. */
static bool merge_overrun(struct signal_queue *queue, const siginfo_t *info) {
    FOR_EACH (queued, &queue->list, struct queued_signal, link) {
        if (queued->info.si_code != SI_TIMER || queued->info.si_timerid != info->si_timerid)
            continue;
        queued->info.si_overrun += 1 + info->si_overrun;
        return true;
    }
    return false;
}

struct queued_signal *signal_queue_add(struct signal_queue *queue, struct queued_signal *queued,
                                       bool in_front) {
    const siginfo_t *info = &queued->info;
    uint64_t bit = SIGNAL_BIT(info->si_signo);
    if ((queue->set & bit) && (info->si_code == SI_TIMER ? merge_overrun(queue, info)
                                                         : info->si_signo < FIRST_QUEUED_SIGNAL))
        return queued;
    (in_front ? list_prepend : list_append)(&queue->list, &queued->link);
    queue->set |= bit;
    return NULL;
}

static struct queued_signal *first_from(struct link *link, int signal) {
    while (link && OWNER(link, struct queued_signal, link)->info.si_signo != signal)
        link = link->next;
    return OWNER(link, struct queued_signal, link);
}

struct queued_signal *signal_queue_remove(struct signal_queue *queue, uint64_t set) {
    if (!(set &= PEEK(queue->set))) return NULL;
    int signal = lowest_signal(set & FAULTS ? set & FAULTS : set);
    struct queued_signal *queued = first_from(queue->list.first, signal);
    if (!first_from(queued->link.next, signal))
        STORE(queue->set, PEEK(queue->set) & ~SIGNAL_BIT(signal));
    list_remove(&queue->list, &queued->link);
    return queued;
}

void signal_queue_discard(struct signal_queue *queue, uint64_t set) {
    for (struct queued_signal *queued; (queued = signal_queue_remove(queue, set));)
        queued_signal_free(queued);
}

void signal_queue_move(struct signal_queue *to, struct signal_queue *from, uint64_t set) {
    for (struct queued_signal *queued; (queued = signal_queue_remove(from, set));)
        if (signal_queue_add(to, queued, false)) queued_signal_free(queued);
}

void signal_queue_put_back(struct signal_queue *to, struct signal_queue *from) {
    for (struct link *link; (link = from->list.last);) {
        struct queued_signal *queued = OWNER(link, struct queued_signal, link);
        list_remove(&from->list, link);
        if (signal_queue_add(to, queued, true)) queued_signal_free(queued);
    }
}
