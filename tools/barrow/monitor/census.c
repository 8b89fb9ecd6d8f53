#include "monitor/census.h"

#include "base/map.h"
#include "target/calls.h"
#include "target/kernel_thread.h"
#include "target/proc.h"

#include <ctype.h>
#include <linux/futex.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>

/* A program may give every thread a name of its own. */
enum { MOST_CROWDS = 200 };

const char *const activity_names[ACTIVITY_COUNT] = {
#define X(name, text, may_be_fault) text,
    ACTIVITIES(X)
#undef X
};

struct member {
    pid_t tid;
    enum activity activity;
    int64_t cpu_time, waited;
    uint64_t runs;
};

struct tally {
    const struct process *process;
    const struct census *earlier;
    struct census census;
    struct map positions; /* of the crowds, counted from 1 */
};

static int by_tid(const void *left, const void *right) {
    return DESCENDING(((const struct member *)right)->tid, ((const struct member *)left)->tid);
}

static const struct member *seen_before(const struct tally *tally, pid_t tid) {
    const struct census *earlier = tally->earlier;
    if (!earlier->member_count) return NULL;
    return bsearch(&(struct member){.tid = tid}, earlier->members, earlier->member_count,
                   sizeof(struct member), by_tid);
}

/* Digits after a letter and inside the name, as in "C2 Compiler", are part of a word. */
static void drop_serial_numbers(char pattern[16], const char *name) {
    for (const char *c = name; *c;) {
        size_t digits = strspn(c, "0123456789");
        bool is_serial = digits && (!c[digits] || c == name || !isalpha((unsigned char)c[-1]));
        *pattern++ = (char)(is_serial ? '*' : *c);
        c += is_serial ? digits : 1;
    }
    *pattern = '\0';
}

static struct crowd *crowd_of(struct tally *tally, const char *name, enum activity activity) {
    struct census *census = &tally->census;
    struct crowd key = {.activity = activity, .longest_wait = UNKNOWN_TIME};
    char pattern[16], clean[CROWD_NAME_SIZE];
    drop_serial_numbers(pattern, name);
    if (!*name || !strcmp(text_clean_into(clean, name), tally->process->name))
        snprintf(key.name, sizeof key.name, "%s", tally->process->name);
    else
        text_clean_into(key.name, pattern);
    size_t size = offsetof(struct crowd, count);
    if (census->count >= MOST_CROWDS && !map_find(&tally->positions, &key, size))
        strncpy(key.name, "(others)", sizeof key.name);
    struct map_entry *entry = map_insert(&tally->positions, &key, size);
    if (!entry->value) {
        *APPEND(census->crowds, census->count) = key;
        entry->value = (void *)census->count;
    }
    return &census->crowds[(uintptr_t)entry->value - 1];
}

static void add_member(struct tally *tally, const char *name, struct member member, int64_t age) {
    static const bool faults[] = {
#define X(name, text, may_be_fault) may_be_fault,
        ACTIVITIES(X)
#undef X
    };
    struct census *census = &tally->census;
    const struct member *before = seen_before(tally, member.tid);
    struct crowd *crowd = crowd_of(tally, name, member.activity);
    crowd->count++;
    crowd->old += faults[member.activity] && member.waited >= census->old_age;
    if (member.waited > crowd->longest_wait) crowd->longest_wait = member.waited;
    int64_t used = member.cpu_time - (before ? before->cpu_time : 0),
            period = tally->earlier->taken_at ? census->taken_at - tally->earlier->taken_at : age;
    if (used > 0 && period > 0) crowd->cpus += (double)used / (double)period;
    census->threads_started += !before;
    uint64_t runs_before = before ? before->runs : 0;
    if (member.runs > runs_before) census->switches += member.runs - runs_before;
    *APPEND(census->members, census->member_count) = member;
}

/* glibc's mutexes wait on the value 2, by the one operation that its conditions do not use. */
static bool is_mutex_wait(const uint64_t arg[6]) {
    uint32_t operation = (uint32_t)arg[1] & (uint32_t)FUTEX_CMD_MASK, value = (uint32_t)arg[2];
    return operation == FUTEX_LOCK_PI ||
           (operation == FUTEX_WAIT && (value == 2 || (value & FUTEX_WAITERS && value != ~0U)));
}

static enum activity activity_of_call(long number, const uint64_t arg[6], bool on_disk) {
    if (number == SYS_accept || number == SYS_accept4) return ACTIVITY_ACCEPT;
    switch (call_kind_of(number)) {
    case CALL_FILE: return ACTIVITY_FILE;
    case CALL_PEER: return ACTIVITY_PROCESS;
    case CALL_FUTEX: return is_mutex_wait(arg) ? ACTIVITY_LOCK : ACTIVITY_FUTEX;
    case CALL_SLEEP: return ACTIVITY_SLEEP;
    case CALL_READ: return on_disk ? ACTIVITY_FILE : ACTIVITY_READ;
    case CALL_WRITE: return on_disk ? ACTIVITY_FILE : ACTIVITY_WRITE;
    case CALL_POLL: return ACTIVITY_POLL;
    case CALL_SIGNAL: return ACTIVITY_SIGNAL;
    default: return on_disk ? ACTIVITY_FILE : ACTIVITY_OTHER;
    }
}

/* A G that sleeps in a page fault has told nobody, so its record says that it runs. In another
 * pid namespace, finding its kernel thread would cost too much. */
static bool is_in_page_fault(const struct process *process, const struct barrow_g *g) {
    struct kernel_call call;
    return !process->stopped && process->inner_pid == process->pid &&
           kernel_thread_call(process, g->m_tid, &call) && !call.running && call.number == NO_CALL;
}

static void count_g(void *context, uint64_t address, const struct barrow_g *g) {
    (void)address;
    struct tally *tally = context;
    struct member member = {
        .tid = g->tid, .cpu_time = (int64_t)(g->cpu_time & INT64_MAX), .waited = UNKNOWN_TIME};
    if (g->state == BARROW_G_RUNNING) {
        member.activity = is_in_page_fault(tally->process, g) ? ACTIVITY_FILE : ACTIVITY_RUNNING;
    } else if (g->state == BARROW_G_RUNNABLE) {
        member.activity = ACTIVITY_RUNNABLE;
    } else {
        bool on_disk = g->state == BARROW_G_IN_CALL && g->bound >= BARROW_BOUND_OTHER_FILES;
        member.activity = g->state == BARROW_G_WAITING && g->wait == BARROW_WAIT_QUEUE
                              ? ACTIVITY_QUEUE
                              : activity_of_call((long)g->registers.rax, g->registers.arg, on_disk);
        member.waited = process_time_since(tally->process, g->wait_since);
    }
    add_member(tally, g->name, member, process_time_since(tally->process, g->created_at));
}

static void count_gs_by_summary(struct tally *tally, const struct barrow_summary *summary) {
    static const enum activity activities[BARROW_WAIT_COUNT] = {
        [BARROW_WAIT_FUTEX] = ACTIVITY_FUTEX, [BARROW_WAIT_SLEEP] = ACTIVITY_SLEEP,
        [BARROW_WAIT_READ] = ACTIVITY_READ,   [BARROW_WAIT_WRITE] = ACTIVITY_WRITE,
        [BARROW_WAIT_POLL] = ACTIVITY_POLL,   [BARROW_WAIT_SIGNAL] = ACTIVITY_SIGNAL,
        [BARROW_WAIT_QUEUE] = ACTIVITY_QUEUE};
    unsigned counts[ACTIVITY_COUNT] = {
        [ACTIVITY_RUNNABLE] = summary->runnable_gs, [ACTIVITY_OTHER] = summary->blocked_ms};
    for (size_t i = 0; i < BARROW_WAIT_COUNT; i++)
        counts[activities[i] ?: ACTIVITY_OTHER] += summary->waiting[i];
    for (size_t i = 0; i < summary->maxprocs; i++)
        counts[ACTIVITY_RUNNING] += summary->ps[i].state != BARROW_P_IDLE && summary->ps[i].g_tid;
    for (enum activity activity = 0; activity < ACTIVITY_COUNT; activity++)
        if (counts[activity]) crowd_of(tally, "", activity)->count = counts[activity];
}

/* Its time on a CPU, its time waiting for one, and how often it has run. Not every kernel has it.
 */
static void read_runs(pid_t pid, struct member *member) {
    char text[128], *rest = text;
    if (proc_read_thread(pid, member->tid, "schedstat", text, sizeof text) <= 0) return;
    int64_t cpu_time = strtoll(rest, &rest, 10);
    member->runs = strtoull(strchrnul(rest + (*rest == ' '), ' '), NULL, 10);
    if (member->runs) member->cpu_time = cpu_time;
}

static void count_kernel_thread(struct tally *tally, pid_t tid) {
    const struct process *process = tally->process;
    struct kernel_stat stat;
    struct kernel_call call;
    if (!kernel_thread_stat(process, tid, &stat)) return;
    struct member member = {.tid = tid, .cpu_time = stat.cpu_time, .waited = UNKNOWN_TIME};
    read_runs(process->pid, &member);
    const struct member *before = member.runs ? seen_before(tally, tid) : NULL;
    if (stat.state == 'R') {
        member.activity = ACTIVITY_RUNNING;
    } else if (before && before->runs == member.runs && before->waited >= 0) {
        member.activity = before->activity;
        member.waited = before->waited + tally->census.taken_at - tally->earlier->taken_at;
    } else {
        if (!kernel_thread_call(process, tid, &call))
            call = (struct kernel_call){.number = NO_CALL};
        member.activity =
            call.running ? ACTIVITY_RUNNING
                         : activity_of_call(call.number, call.registers.arg, stat.state == 'D');
        if (!call.running)
            member.waited = member.runs && tally->earlier->taken_at
                                ? 0
                                : kernel_thread_asleep_for(process, tid, stat.cpu);
    }
    add_member(tally, stat.name, member, stat.age);
}

static int by_size(const void *left, const void *right) {
    const struct crowd *a = left, *b = right;
    int order = DESCENDING(a->count, b->count) ?: strcmp(a->name, b->name);
    return order ?: DESCENDING(b->activity, a->activity);
}

void census_take(struct census *census, const struct reading *reading) {
    const struct process *process = &reading->process;
    struct tally tally = {.process = process,
                          .earlier = census,
                          .census = {.old_age = census->old_age,
                                     .taken_at = monotonic_now(),
                                     .switches = census->switches,
                                     .threads_started = census->threads_started}};
    if (reading_is_active(reading)) {
        size_t budget = LAYOUT_RECORD_BUDGET;
        layout_visit_gs(&process->memory, process->header.g_chunks, &budget, count_g, &tally);
        if (!tally.census.count) count_gs_by_summary(&tally, &reading->summary);
    } else {
        int *tids;
        size_t count;
        proc_list(process->pid, "task", &tids, &count);
        for (size_t i = 0; i < count; i++) count_kernel_thread(&tally, tids[i]);
        free(tids);
    }
    map_clear(&tally.positions);
    census_clear(census);
    *census = tally.census;
    sort(census->members, census->member_count, sizeof *census->members, by_tid);
    sort(census->crowds, census->count, sizeof *census->crowds, by_size);
}

void census_clear(struct census *census) {
    free(census->crowds);
    free(census->members);
    *census = (struct census){.old_age = census->old_age};
}

struct crowd census_total(const struct census *census, enum activity activity) {
    struct crowd total = {.activity = activity, .longest_wait = UNKNOWN_TIME};
    for (const struct crowd *crowd = census->crowds; crowd < census->crowds + census->count;
         crowd++) {
        if (crowd->activity != activity) continue;
        total.count += crowd->count;
        total.old += crowd->old;
        total.cpus += crowd->cpus;
        if (crowd->longest_wait > total.longest_wait) total.longest_wait = crowd->longest_wait;
    }
    return total;
}

bool crowd_is_same(const struct crowd *a, const struct crowd *b) {
    return a->activity == b->activity && !strcmp(a->name, b->name);
}
