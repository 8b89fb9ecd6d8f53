#include "commands/command.h"
#include "recording/subject.h"
#include "target/proc.h"

#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static const char *output, *above, *old_age = "10", *keep = "64m", *interval = "1";

struct recorder {
    struct watch_options options;
    struct store store;
    struct subject **subjects; /* by pid */
    size_t count;
    int64_t next_search;

    /* One look is taken at a time. */
    struct inquiry inquiry;
    struct subject *looked_at;
    struct cause cause;
};

static int by_pid(const void *left, const void *right) {
    return DESCENDING((*(struct subject *const *)right)->reading.process.pid,
                      (*(struct subject *const *)left)->reading.process.pid);
}

static void add_subject(struct recorder *recorder, const struct process *process) {
    struct subject *subject = subject_begin(process, &recorder->store, &recorder->options);
    if (subject) *APPEND(recorder->subjects, recorder->count) = subject;
}

/* The folder of a process's threads has two links, and one more for each. */
static bool has_threads_to_read(pid_t pid) {
    char path[32];
    struct stat tasks;
    snprintf(path, sizeof path, "/proc/%d/task", pid);
    if (stat(path, &tasks) != 0 || tasks.st_nlink <= 3) return false;
    snprintf(path, sizeof path, "/proc/%d/fd", pid);
    return access(path, R_OK) == 0;
}

static void find_new_subjects(struct recorder *recorder) {
    int *pids;
    size_t count, known = recorder->count, at = 0;
    int64_t cpu_time = 0;
    if (!proc_list(0, "", &pids, &count) || count == 0)
        fail("/proc is not mounted; mount it and try again");
    for (size_t i = 0; i < count; i++) { /* the kernel lists them in order */
        while (at < known && recorder->subjects[at]->reading.process.pid < pids[i]) at++;
        if ((at < known && recorder->subjects[at]->reading.process.pid == pids[i]) ||
            pids[i] == recorder->inquiry.child || pids[i] == getpid())
            continue;
        struct process process;
        int64_t began = watch_own_cpu_time();
        bool is_wanted = has_threads_to_read(pids[i]), is_open = false;
        if (is_wanted) is_open = !process_try_open(&process, pids[i]);
        if (is_open)
            add_subject(recorder, &process);
        else
            cpu_time += watch_own_cpu_time() - began; /* this part will be repeated */
    }
    free(pids);
    sort(recorder->subjects, recorder->count, sizeof(struct subject *), by_pid);
    recorder->next_search = watch_pace(cpu_time);
}

static void finish_look(struct recorder *recorder, int64_t until) {
    if (!recorder->looked_at || !inquiry_finish(&recorder->inquiry, until)) return;
    subject_save_look(recorder->looked_at, &recorder->store, &recorder->cause, &recorder->inquiry);
    recorder->looked_at = NULL;
}

static void begin_most_urgent_look(struct recorder *recorder) {
    enum trigger most = TRIGGER_NONE;
    if (recorder->looked_at) return;
    while (waitpid(-1, NULL, WNOHANG) > 0) continue; /* looks that were given up on */
    for (size_t i = 0; i < recorder->count; i++) {
        enum trigger due = triggers_due(&recorder->subjects[i]->triggers, monotonic_now());
        if (due <= most) continue;
        most = due;
        recorder->looked_at = recorder->subjects[i];
    }
    if (!recorder->looked_at) return;
    recorder->cause = triggers_begin_look(&recorder->looked_at->triggers);
    inquiry_start(&recorder->inquiry, recorder->looked_at->reading.process.pid);
}

static void sample_all(struct recorder *recorder) {
    size_t kept = 0;
    for (size_t i = 0; i < recorder->count; i++) {
        struct subject *subject = recorder->subjects[i];
        subject_sample(subject, &recorder->store, &recorder->options);
        if (subject->has_ended && subject == recorder->looked_at) finish_look(recorder, INT64_MAX);
        if (subject->has_ended)
            subject_free(subject);
        else
            recorder->subjects[kept++] = subject;
    }
    recorder->count = kept;
}

/* True when its one process has exited, and false when it is told to stop. */
static bool record(struct recorder *recorder, const sigset_t *signals) {
    for (int64_t next = 0;;) {
        int64_t now = monotonic_now();
        if (now >= next) {
            next = now + recorder->options.interval;
            if (!recorder->options.is_one_process && now >= recorder->next_search)
                find_new_subjects(recorder);
            sample_all(recorder);
            if (recorder->options.is_one_process && !recorder->count) return true;
        }
        finish_look(recorder, 0);
        begin_most_urgent_look(recorder);
        int64_t left = next - monotonic_now();
        struct timespec timeout = {left > 0 ? left / SECOND : 0, left > 0 ? left % SECOND : 0};
        int signal = sigtimedwait(signals, NULL, &timeout);
        if (signal == SIGINT || signal == SIGTERM) return false;
    }
}

static int watch(char **operands) {
    if (!output) fail_usage("watch needs -o DIR; see barrow watch --help");
    size_t most = above ? command_parse_count("--above", above) : 0,
           bound = command_parse_size("--keep", keep);
    struct recorder recorder = {
        .options = {.above = most < UINT_MAX ? (unsigned)most : UINT_MAX,
                    .interval = command_parse_seconds("--interval", interval),
                    .old_age = command_parse_seconds("--old", old_age),
                    .is_one_process = operands[0]}};
    struct process process;
    if (operands[0]) process_open(&process, operands[0]);
    store_open(&recorder.store, output, bound);
    if (operands[0]) add_subject(&recorder, &process);

    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGCHLD);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    if (record(&recorder, &signals)) say("process %d has exited", process.pid);
    finish_look(&recorder, monotonic_now() + 3 * SECOND);
    inquiry_cancel(&recorder.inquiry);
    return recorder.store.is_failing;
}

const struct command watch_command = {
    .name = "watch",
    .operands = "[PID] -o DIR",
    .summary = "Record a process, or all, and save the verdict when trouble starts",
    .examples = "  barrow watch $(pidof server) -o flight --above 500\n"
                "  barrow watch 1234 -o flight --old 30 --keep 16m\n",
    .most_operands = 1,
    .flags = {{"output", "DIR", "the folder to record in, for why, dump and report", &output, 'o'},
              {"above", "N", "take a look when there are more threads than this", &above, 0},
              {"old", "SECONDS", "take a look when waits grow this old (10)", &old_age, 0},
              {"keep", "SIZE", "the most that the folder may hold (64m)", &keep, 0},
              {"interval", "SECONDS", "time between readings (1)", &interval, 'i'}},
    .run = watch,
};
