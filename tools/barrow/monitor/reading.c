#include "monitor/reading.h"

#include "target/proc.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

/* Fields of /proc/PID/stat. */
enum {
    FIRST = 4,
    FLAGS = 9,
    USER = 14,
    SYSTEM = 15,
    THREADS = 20,
    START = 22,
    RESIDENT = 24,
    STACK = 28,
    PENDING = 31
};
enum { FLAG_EXITING = 4 };

static bool read_fields(pid_t pid, uint64_t fields[PENDING + 1], char *state) {
    char text[1024];
    char *rest = proc_read(pid, "stat", text, sizeof text) > 0 ? strrchr(text, ')') : NULL;
    if (!rest || strlen(rest) < 4) return false;
    *state = rest[2];
    rest += 3;
    for (int i = FIRST; i <= PENDING; i++) fields[i] = strtoull(rest, &rest, 10);
    return true;
}

/* The kernel takes a while to end many threads, and meanwhile the process would seem to have left
 * barrow and to be shrinking. It ends them by marking each with SIGKILL. */
static bool is_being_killed(const struct process *process) {
    int *tids;
    size_t count, doomed = 0;
    process_list_threads(process, &tids, &count);
    for (; doomed < count; doomed++) {
        uint64_t fields[PENDING + 1];
        char state;
        if (read_fields(tids[doomed], fields, &state) && !(fields[FLAGS] & FLAG_EXITING) &&
            !(fields[PENDING] & 1 << (SIGKILL - 1)))
            break;
    }
    free(tids);
    return doomed == count;
}

/* False if the process has exited, or its pid is another's by now. */
static bool read_totals(struct reading *reading) {
    uint64_t fields[PENDING + 1];
    char state;
    if (!read_fields(reading->process.pid, fields, &state)) return false;
    /* The first thread may have exited before the others, or one that executes a program may have
     * taken its place meanwhile. */
    if (fields[FLAGS] & FLAG_EXITING && is_being_killed(&reading->process) &&
        (!read_fields(reading->process.pid, fields, &state) || fields[FLAGS] & FLAG_EXITING))
        return false;
    if (reading->start_tick && reading->start_tick != fields[START]) return false;

    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    int64_t tick = SECOND / sysconf(_SC_CLK_TCK);
    reading->process.threads = (unsigned)fields[THREADS];
    reading->process.stopped = state == 'T' || state == 't';
    reading->start_tick = fields[START];
    reading->stack_base = fields[STACK];
    reading->age = now.tv_sec * SECOND + now.tv_nsec - (int64_t)fields[START] * tick;
    reading->cpu_time = (int64_t)(fields[USER] + fields[SYSTEM]) * tick;
    reading->resident = fields[RESIDENT] * (uint64_t)sysconf(_SC_PAGESIZE);
    return true;
}

static void open_again(struct process *process) {
    struct process again;
    if (process_try_open(&again, process->pid)) return;
    process_close(process);
    *process = again;
}

bool reading_update(struct reading *reading) {
    struct process *process = &reading->process;
    uint64_t stack_base = reading->stack_base;
    bool was_alone = process->threads <= 1;
    if (!read_totals(reading)) return false;
    /* Opening reads every descriptor and mapping, so it is repeated only while barrow may be
     * waking: at the second thread, and until the status file, which comes a moment later, is
     * there. */
    bool has_executed = stack_base && stack_base != reading->stack_base;
    bool may_wake = process->threads > 1 && !reading_is_active(reading) &&
                    (was_alone || (process->state != PROCESS_UNLOADED && process->threads <= 4));
    if (has_executed || may_wake) open_again(process);

    if (reading_is_active(reading) && !process_read_summary(process, &reading->summary)) {
        process_close(process);
        process->state = PROCESS_UNLOADED;
        memset(&reading->summary, 0, sizeof reading->summary);
        open_again(process);
        return read_totals(reading);
    }
    reading->uptime = reading_is_active(reading)
                          ? process_time_since(process, process->header.started_at)
                          : reading->age;
    if (reading->uptime < 0) reading->uptime = 0;
    return true;
}

unsigned reading_program_threads(const struct reading *reading) {
    return reading_is_active(reading) ? reading->summary.gs : reading->process.threads;
}

uint64_t reading_queued_gs(const struct reading *reading) {
    uint64_t queued = 0;
    for (size_t i = 0; i < reading->summary.bound_count; i++)
        queued += reading->summary.bounds[i].queued;
    return queued;
}

double reading_cpus(const struct reading *before, const struct reading *now) {
    int64_t time = now->age - before->age;
    return time > 0 ? (double)(now->cpu_time - before->cpu_time) / (double)time : 0;
}

double reading_rate(const struct reading *before, const struct reading *now, uint64_t from,
                    uint64_t to) {
    int64_t time = now->uptime - before->uptime;
    return time > 0 && to > from ? (double)(to - from) * SECOND / (double)time : 0;
}

int64_t reading_delay(const struct reading *before, const struct reading *now, double share) {
    const uint64_t *from = before->summary.delays.buckets, *to = now->summary.delays.buckets;
    double total = 0, seen = 0;
    for (int i = 0; i < BARROW_DELAY_BUCKETS; i++) total += (double)to[i] - (double)from[i];
    for (int i = 0; total > 0 && i < BARROW_DELAY_BUCKETS; i++) {
        seen += (double)to[i] - (double)from[i];
        if (seen >= share * total) return (int64_t)BARROW_DELAY_LIMIT(i);
    }
    return UNKNOWN_TIME;
}
