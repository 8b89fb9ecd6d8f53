#include "graph/looks.h"

#include "graph/purpose.h"
#include "target/interrupt.h"

#define SPAN (1200 * MILLISECOND)
#define LATEST_START (2 * SECOND)
#define STOPS_PER_LOOK (150 * MILLISECOND)
#define LEAST_HOT_CPUS 0.03
#define LONG_WAIT (100 * MILLISECOND)

/* Each look keeps a record of every thread. */
enum { MOST_RECORDS = 150000, LEAST_LOOKS = 2 };

/* Reading a running thread's stack stops it, which the kernel counts as up to two sleeps. */
enum { SLEEPS_PER_STOP = 2 };

static bool is_same_wait(const struct conduct *conduct, const struct thread *thread,
                         const struct wait *wait) {
    const struct wait *before = &conduct->wait;
    return wait->type == before->type && wait->object == before->object &&

           (wait_place(thread) == wait_place(conduct->waiting) || wait->object);
}

static bool is_in_transfer(const struct stack *stack) {
    return stack->depth && stack->frames[0]->system &&
           name_has_word(
               stack->frames[0]->function,
               "read write writev send sendto sendmsg recv recvfrom recvmsg poll epoll accept");
}

static void note_wait(struct conduct *conduct, const struct snapshot *snapshot,
                      const struct thread *thread) {
    struct wait wait = wait_of(snapshot, thread);
    if (wait.type == WAIT_RUNNING) {
        conduct->running_looks++;
        conduct->has_served |= is_in_transfer(thread->stack);
        if (!conduct->running || thread->stack->depth) conduct->running = thread;
        return;
    }
    if (conduct->waiting) {
        conduct->moved |= !is_same_wait(conduct, thread, &wait);
        conduct->advanced |= conduct->moved || wait.progress != conduct->wait.progress;
    }
    conduct->has_served |=
        wait_is_external(&wait) || wait.type == WAIT_EVENTS || wait.purpose == PURPOSE_WORK;
    if (thread->waited > conduct->longest_wait) conduct->longest_wait = thread->waited;
    conduct->waiting = thread;
    conduct->wait = wait;
}

static void note_look(struct looks *looks, struct snapshot *snapshot) {
    for (const struct thread *thread = snapshot->threads;
         thread < snapshot->threads + snapshot->count; thread++) {
        if (thread->is_coroutine) continue;
        struct map_entry *entry = map_insert(&looks->conduct_by_tid, &thread->tid, sizeof(pid_t));
        struct conduct *conduct = entry->value;
        if (!conduct) {
            conduct = entry->value = allocate(1, sizeof *conduct);
            *conduct = (struct conduct){
                .first = thread, .first_seen_at = snapshot->taken_at, .is_new = looks->count > 0};
        }
        conduct->last = thread;
        conduct->last_seen_at = snapshot->taken_at;
        conduct->looks++;
        conduct->woke |= thread->sleeps != conduct->first->sleeps;
        note_wait(conduct, snapshot, thread);
    }
    looks->all[looks->count++] = snapshot;
}

static void visit_conduct(struct looks *looks,
                          void (*visit)(struct looks *, struct conduct *, double *),
                          double *total) {
    const struct map *map = &looks->conduct_by_tid;
    for (size_t i = 0; i < map->bucket_count; i++)
        for (struct map_entry *entry = map->buckets[i]; entry; entry = entry->next)
            visit(looks, entry->value, total);
}

static void measure(struct looks *looks, struct conduct *conduct, double *total) {
    const struct thread *first = conduct->first, *last = conduct->last;
    double time = (double)(last->read_at - first->read_at);
    conduct->is_gone = conduct->last_seen_at != looks->all[looks->count - 1]->taken_at;
    conduct->woke |= conduct->running_looks > 0;
    if (time <= 0 || last->cpu_time < first->cpu_time) return;
    conduct->cpus = (double)(last->cpu_time - first->cpu_time) / time;
    conduct->demand = conduct->cpus + (double)(last->delay - first->delay) / time;
    *total += conduct->cpus;
}

/* barrow samples how long each G has a P, which includes time that the kernel gave to others. */
static void scale(struct looks *looks, struct conduct *conduct, double *total) {
    conduct->cpus *= looks->cpus / *total;
}

/* A thread is hot if it never waits; or if it is most of what the process does, and is not seen
 * serving anybody. One that naps between bursts need be busy for less of the time. */
static bool is_hot(const struct looks *looks, const struct conduct *conduct) {
    if (looks->count == 1 || conduct->looks < looks->count || conduct->cpus <= 0) return false;
    uint64_t sleeps = conduct->last->sleeps - conduct->first->sleeps;
    uint64_t excused = looks->all[0]->on_barrow ? 0 : SLEEPS_PER_STOP * looks->count;
    if (!conduct->waiting && sleeps <= excused) return true;
    if (conduct->has_served || conduct->cpus < LEAST_HOT_CPUS) return false;
    if ((!conduct->waiting || conduct->wait.type == WAIT_SLEEP) && conduct->demand >= 0.12 &&
        conduct->cpus >= looks->cpus / 2)
        return true;
    return conduct->demand >= 0.5 && conduct->cpus >= looks->cpus / 5;
}

static void judge_heat(struct looks *looks, struct conduct *conduct, double *unused) {
    (void)unused;
    conduct->is_hot = is_hot(looks, conduct);
    if (!conduct->is_hot || (conduct->running && conduct->running->stack->depth)) return;
    conduct->running = snapshot_catch_running(looks->all[looks->count - 1], conduct->last) ?: conduct->running ?: conduct->last;
}

/* A thread that was caught between a timeout and its next try belongs with those that were not. */
static void put_back_retriers(const struct looks *looks, struct snapshot *snapshot) {
    for (struct thread *thread = snapshot->threads; thread < snapshot->threads + snapshot->count;
         thread++) {
        const struct conduct *conduct = conduct_of(looks, thread);
        if (thread->state <= THREAD_RUNNABLE && !conduct->is_hot && looks_show_stuck(looks, thread))
            *thread = *conduct->waiting;
    }
}

static bool has_time_for_more(const struct looks *looks, int64_t began) {
    size_t records = (looks->count + 1) * looks->all[0]->count;
    return looks->count < LEAST_LOOKS || (looks->count < MOST_LOOKS && records <= MOST_RECORDS &&
                                          monotonic_now() - began < LATEST_START);
}

struct looks *looks_take(struct snapshot *first) {
    struct looks *looks = allocate(1, sizeof *looks);
    struct snapshot *last = first;
    bool is_live = !first->process.core && !first->process.stopped;
    int64_t began = monotonic_now();
    int64_t step = first->count * MOST_LOOKS <= MOST_RECORDS ? SPAN / (MOST_LOOKS - 1) : SPAN;
    note_look(looks, first);
    looks->limits_before = looks->limits_after = cgroup_limits_of(&first->process);
    while (is_live && has_time_for_more(looks, began)) {
        sleep_until(began + step * (int64_t)looks->count);
        interrupt_allow(STOPS_PER_LOOK);
        struct snapshot *next = snapshot_again(last);
        if (!next) fail("process %d has exited; see barrow ps", first->process.pid);
        note_look(looks, last = next);
        looks->limits_after = cgroup_limits_of(&first->process);
    }
    looks->span = last->taken_at - first->taken_at;
    if (looks->span > 0)
        looks->cpus = (double)(last->cpu_time - first->cpu_time) / (double)looks->span;
    double total = 0;
    visit_conduct(looks, measure, &total);
    if (first->on_barrow && total > looks->cpus && total > 0) visit_conduct(looks, scale, &total);
    interrupt_allow(STOPS_PER_LOOK);
    visit_conduct(looks, judge_heat, NULL);
    for (size_t i = 0; i < looks->count; i++) put_back_retriers(looks, looks->all[i]);
    looks->descriptors = descriptors_of(&last->process);
    return looks;
}

const struct conduct *conduct_of(const struct looks *looks, const struct thread *thread) {
    static const struct conduct unknown = {.woke = true, .moved = true, .advanced = true};
    if (thread->is_coroutine) return &unknown;
    return map_find(&looks->conduct_by_tid, &thread->tid, sizeof(pid_t)) ?: &unknown;
}

bool looks_show_stuck(const struct looks *looks, const struct thread *thread) {
    const struct conduct *conduct = conduct_of(looks, thread);
    if (!conduct->waiting || conduct->is_gone) return false;
    if (looks->count == 1) return thread->waited == UNKNOWN_TIME || thread->waited >= LONG_WAIT;
    if (conduct->last_seen_at - conduct->first_seen_at < looks->span / 3) return false;
    if (!conduct->woke) return true;
    /* On a busy machine, one that only wakes to try again may often be found ready to run. */
    bool works = conduct->looks - conduct->running_looks < 2 ||
                 (2 * conduct->running_looks >= conduct->looks && conduct->cpus >= LEAST_HOT_CPUS);
    if (conduct->advanced || works) return false;
    /* It wakes, and waits again. That is a timeout if the wait itself shows that nothing came. */
    enum wait_type type = conduct->wait.type;
    if (type == WAIT_FILE || type == WAIT_FAULT ||
        (type == WAIT_NOTICE && !conduct->waiting->futex.timed))
        return false;
    return conduct->wait.progress != 0 || conduct->longest_wait >= LONG_WAIT;
}

bool looks_show_hot(const struct looks *looks, const struct thread *thread) {
    return conduct_of(looks, thread)->is_hot;
}
