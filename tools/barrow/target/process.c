#include "target/process.h"

#include "base/text.h"
#include "target/core.h"
#include "target/proc.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

#define PROCESS_OF(pointer, member)                                                                \
    ((const struct process *)((const char *)(pointer)-offsetof(struct process, member)))

#define STATUS_PATH "/memfd:" BARROW_STATUS_NAME " (deleted)"

/* A process in thousands of groups has a long status. */
enum { STATUS_TEXT_SIZE = 64 << 10 };

const char *process_state_name(enum process_state state) {
    static const char *const names[] = {[PROCESS_UNLOADED] = "native",
                                        [PROCESS_DORMANT] = "dormant",
                                        [PROCESS_NATIVE] = "native",
                                        [PROCESS_ACTIVE] = "active"};
    return names[state];
}

size_t process_read_some(const struct process *process, uint64_t address, void *buffer,
                         size_t size) {
    if (process->core) return core_memory_read(process->core->memory, address, buffer, size);
    struct iovec here = {buffer, size}, there = {(void *)address, size};
    ssize_t length = process_vm_readv(process->live_tid, &here, 1, &there, 1, 0);
    return length < 0 ? 0 : (size_t)length;
}

static bool read_memory(const struct memory *self, uint64_t address, void *buffer, size_t size) {
    return process_read_some(PROCESS_OF(self, memory), address, buffer, size) == size;
}

/* Not mmap: a file that only looks like ours could shrink under the mapping. */
static bool read_status(const struct memory *self, uint64_t address, void *buffer, size_t size) {
    const struct process *process = PROCESS_OF(self, status);
    if (process->core)
        return read_memory(&process->memory, process->core_status + address, buffer, size);
    return pread(process->status_file, buffer, size, (off_t)address) == (ssize_t)size;
}

static const char *no_such_process(pid_t pid) {
    if (access("/proc/self", F_OK) != 0) return "/proc is not mounted; mount it and try again";
    return text_format("no process has pid %d; see barrow ps, or ps -e", pid);
}

static const char *has_exited(pid_t pid) {
    return text_format("process %d has exited, or has executed another program; see barrow ps",
                       pid);
}

static const char *not_permitted(pid_t pid) {
    return text_format("no permission to look at process %d; run this as its user, or as root if "
                       "it has changed user",
                       pid);
}

static bool is_status_file(const struct process *process, int descriptor) {
    char path[64];
    return proc_descriptor_path(process->live_tid, descriptor, path, sizeof path) &&
           !strcmp(path, STATUS_PATH);
}

static bool find_live_thread(struct process *process) {
    int *tids;
    size_t count;
    char path[8];
    process->live_tid = process->pid;
    if (proc_read_link(process->pid, "exe", path, sizeof path)) return true;
    int error = errno;
    proc_list(process->pid, "task", &tids, &count);
    for (size_t i = 1; i < count && process->live_tid == process->pid; i++) {
        if (proc_read_link(tids[i], "exe", path, sizeof path))
            process->live_tid = tids[i];
        else if (errno != ENOENT)
            error = errno;
    }
    free(tids);
    errno = error;
    return process->live_tid != process->pid;
}

static const char *adopt_status_file(struct process *process, int descriptor) {
    char name[32];
    snprintf(name, sizeof name, "fd/%d", descriptor);
    process->status_number = descriptor;
    process->status_file = proc_open(process->live_tid, name, O_RDONLY | O_NONBLOCK | O_NOCTTY);
    if (process->status_file < 0) return errno == EACCES ? not_permitted(process->pid) : NULL;

    enum layout_match match = layout_read_header(&process->status, &process->header);
    /* A child holds its parent's file for a moment after fork. */
    if (match == LAYOUT_OURS && process->header.pid == process->inner_pid) return NULL;
    process_close(process);
    if (match == LAYOUT_OTHER_VERSION)
        return text_format("process %d has layout version %u and this command reads version %d; "
                           "use the barrow command that came with its libbarrow.so",
                           process->pid, process->header.version, BARROW_LAYOUT_VERSION);
    if (match == LAYOUT_DAMAGED)
        return text_format("the status file of process %d is damaged, or from another version; "
                           "look at it with gdb",
                           process->pid);
    return NULL;
}

static const char *find_status_file(struct process *process) {
    int *descriptors;
    size_t count;
    if (!proc_list(process->live_tid, "fd", &descriptors, &count))
        return errno == ENOENT ? no_such_process(process->pid) : not_permitted(process->pid);
    const char *problem = NULL;
    for (size_t i = 0; i < count && !problem && process->status_file < 0; i++)
        if (is_status_file(process, descriptors[i]))
            problem = adopt_status_file(process, descriptors[i]);
    free(descriptors);
    return problem;
}

static bool note_library(void *context, const struct mapping *mapping) {
    struct process *process = context;
    if (!text_starts_with(text_basename(mapping->path), "libbarrow.so")) return true;
    process->state = process->threads > 1 ? PROCESS_NATIVE : PROCESS_DORMANT;
    return false;
}

static int64_t clock_offset_of(pid_t pid) {
    char text[256], *rest;
    proc_read(pid, "timens_offsets", text, sizeof text);
    if (!text_starts_with(text, "monotonic")) return 0;
    int64_t seconds = strtoll(text + strlen("monotonic"), &rest, 10);
    return seconds * SECOND + strtoll(rest, NULL, 10);
}

static bool update_activity(struct process *process) {
    static char text[STATUS_TEXT_SIZE];
    if (proc_read(process->live_tid, "status", text, sizeof text) <= 0) return false;
    process->threads = (unsigned)proc_labelled_number(text, "Threads:");
    process->stopped = strcasestr(text, "\nState:\tT") != NULL;
    return true;
}

const char *process_try_open(struct process *process, pid_t pid) {
    static char text[STATUS_TEXT_SIZE];
    *process =
        (struct process){.memory = {read_memory}, .status = {read_status}, .status_file = -1};
    if (proc_read(pid, "status", text, sizeof text) <= 0)
        return errno == EACCES || errno == EPERM ? not_permitted(pid) : no_such_process(pid);
    process->pid = (pid_t)proc_labelled_number(text, "Tgid:");
    process->inner_pid = (pid_t)proc_labelled_number(text, "NStgid:");
    if (process->inner_pid < 0) process->inner_pid = process->pid;

    ssize_t length = proc_read(process->pid, "comm", text, sizeof text);
    if (length > 0) text[length - 1] = '\0';
    process->name = text_clean(text);
    if (!find_live_thread(process)) {
        if (errno != ENOENT && errno != ESRCH) return not_permitted(pid);
        return text_format("process %d has exited, or is part of the kernel; see barrow ps", pid);
    }
    if (!update_activity(process)) return has_exited(pid);
    process->clock_offset = clock_offset_of(process->live_tid) - clock_offset_of(getpid());

    const char *problem = find_status_file(process);
    if (process->status_file >= 0)
        process->state = PROCESS_ACTIVE;
    else
        proc_visit_maps(process->live_tid, note_library, process);
    return problem;
}

void process_close(struct process *process) {
    if (process->status_file >= 0) close(process->status_file);
    process->status_file = -1;
}

void processes_visit(void (*visit)(void *context, struct process *process, const char *problem),
                     void *context) {
    int *pids;
    size_t count;
    if (!proc_list(0, "", &pids, &count) || count == 0) fail("%s", no_such_process(getpid()));
    for (size_t i = 0; i < count; i++) {
        struct process process;
        progress_show("processes", i, count);
        if (pids[i] == getpid()) continue;
        const char *problem = process_try_open(&process, pids[i]);
        if (process.state != PROCESS_UNLOADED) visit(context, &process, problem);
        process_close(&process);
    }
    progress_clear();
    free(pids);
}

void process_open(struct process *process, const char *pid) {
    if (!*pid || pid[strspn(pid, "0123456789")])
        fail_usage("\"%s\" is not a process id; barrow ps lists some", pid);
    unsigned long long number = strtoull(pid, NULL, 10);
    if (number > INT_MAX) fail("no process has pid %s; see barrow ps, or ps -e", pid);
    const char *problem = process_try_open(process, (pid_t)number);
    if (problem) fail("%s", problem);
}

static bool note_status(void *context, const struct mapping *mapping) {
    struct process *process = context;
    if (!strcmp(mapping->path, STATUS_PATH) && mapping->offset == 0)
        process->core_status = mapping->start;
    return !process->core_status;
}

struct survey {
    struct process *process;
    size_t blank_stacks;
};

/* A thread's descriptor is at the top of its stack, and begins with its own address. */
static void survey_g(void *context, uint64_t address, const struct barrow_g *g) {
    struct survey *survey = context;
    struct process *process = survey->process;
    uint64_t self = 0;
    (void)address;
    if ((int64_t)g->wait_since > process->core_time) process->core_time = (int64_t)g->wait_since;
    process_read_some(process, g->fs_base, &self, sizeof self);
    survey->blank_stacks += g->fs_base && !self;
}

static void adopt_status_in_core(struct process *process, const char *path) {
    enum layout_match match = layout_read_header(&process->status, &process->header);
    struct barrow_summary *summary = allocate(1, sizeof *summary);
    if (match == LAYOUT_OTHER_VERSION)
        fail("%s has layout version %u and this command reads version %d; use the barrow command "
             "that came with its libbarrow.so",
             path, process->header.version, BARROW_LAYOUT_VERSION);
    if (match != LAYOUT_OURS || !layout_read_summary(&process->status, summary))
        fail("%s lacks barrow's status, which is shared memory (see coredump_filter in core(5)); "
             "look at it with gdb and barrow's script",
             path);
    process->state = PROCESS_ACTIVE;
    process->inner_pid = process->header.pid;
    process->core_time = (int64_t)(summary->updated_at & INT64_MAX);
    struct survey survey = {process, 0};
    layout_visit_gs(&process->memory, process->header.g_chunks, &(size_t){LAYOUT_RECORD_BUDGET},
                    survey_g, &survey);
    if (survey.blank_stacks)
        say("%s lacks the stacks of %s; next time use the gcore command of barrow's gdb script, "
            "which saves them all",
            path, text_count(survey.blank_stacks, "G"));
    free(summary);
}

void process_open_any(struct process *process, const char *pid) {
    if (!pid[strspn(pid, "0123456789")]) {
        if (core_root)
            fail_usage("--root is for a core file; a process's own root is found by itself");
        process_open(process, pid);
        return;
    }
    if (access(pid, F_OK) != 0 && errno == ENOENT)
        fail_usage("\"%s\" is not a process id, and no file has that name; barrow ps lists some",
                   pid);
    const struct core *core = core_open(pid);
    proc_forget();
    *process = (struct process){.memory = {read_memory},
                                .status = {read_status},
                                .status_file = -1,
                                .pid = core->pid,
                                .inner_pid = core->pid,
                                .live_tid = -1,
                                .name = core->name,
                                .threads = (unsigned)core->thread_count,
                                .core = core};
    process_visit_maps(process, note_library, process);
    process_visit_maps(process, note_status, process);
    if (process->core_status) adopt_status_in_core(process, pid);
}

void process_list_threads(const struct process *process, int **tids, size_t *count) {
    proc_list(process->pid, "task", tids, count);
    for (size_t i = 0; process->core && i < process->core->thread_count; i++)
        *APPEND(*tids, *count) = process->core->threads[i].tid;
}

void process_visit_maps(const struct process *process,
                        bool (*visit)(void *context, const struct mapping *mapping),
                        void *context) {
    if (process->core)
        core_memory_visit(process->core->memory, visit, context);
    else
        proc_visit_maps(process->live_tid, visit, context);
}

void process_open_active(struct process *process, const char *pid) {
    static const char *const problems[] = {
        [PROCESS_UNLOADED] =
            "is not running on barrow; start it with barrow run, or try barrow why",
        [PROCESS_DORMANT] = "is dormant: barrow wakes at its first thread, so try again then",
        [PROCESS_NATIVE] = "has barrow loaded but stayed native; see its stderr and barrow doctor"};
    process_open(process, pid);
    if (process->state != PROCESS_ACTIVE)
        fail("process %d (%s) %s", process->pid, process->name, problems[process->state]);
}

/* Address 0 gives EFAULT to a caller who has the right. */
void process_require_memory(const struct process *process) {
    char byte;
    if (process->core) return;
    if (process_read_some(process, 0, &byte, 1) == 1 || errno == EFAULT) return;
    if (errno == ESRCH) fail("%s", has_exited(process->pid));
    fail("no permission to attach to process %d; run this as root, or allow ptrace "
         "(kernel.yama.ptrace_scope=0, or CAP_SYS_PTRACE in a container)",
         process->pid);
}

/* The file moves when the program claims its number, and `live_tid` may exit. */
static bool still_has_status_file(struct process *process) {
    if (is_status_file(process, process->status_number)) return true;
    struct process again;
    if (process_try_open(&again, process->pid) || again.state != PROCESS_ACTIVE) return false;
    process_close(process);
    *process = again;
    return true;
}

bool process_read_summary(struct process *process, struct barrow_summary *summary) {
    return (process->core || (still_has_status_file(process) && update_activity(process))) &&
           layout_read_summary(&process->status, summary);
}

void process_require_summary(struct process *process, struct barrow_summary *summary) {
    if (!process_read_summary(process, summary)) fail("%s", has_exited(process->pid));
}

void process_warn_if_stopped(const struct process *process) {
    if (process->stopped)
        say("process %d is stopped; continue it with kill -CONT, or detach its debugger",
            process->pid);
}

int64_t process_now(const struct process *process) {
    return process->core ? process->core_time : monotonic_now() + process->clock_offset;
}

int64_t process_time_since(const struct process *process, uint64_t time) {
    uint64_t now = (uint64_t)process_now(process);
    return time == 0 ? UNKNOWN_TIME : time > now ? 0 : (int64_t)(now - time);
}

/* Through our own descriptor, since the process's number may have come to mean another file. */
void process_request_trace(const struct process *process, int64_t until) {
    char name[32];
    snprintf(name, sizeof name, "/proc/self/fd/%d", process->status_file);
    int file = open(name, O_WRONLY | O_CLOEXEC);
    if (file < 0 ||
        pwrite(file, &until, sizeof until, offsetof(struct barrow_status, trace_until)) < 0)
        fail("cannot ask process %d to trace: %s; run this as its user, with no file size limit",
             process->pid, strerror(errno));
    close(file);
}

int64_t process_cpu_time(pid_t pid) {
    struct timespec used;
    clockid_t clock;
    if (clock_getcpuclockid(pid, &clock) != 0 || clock_gettime(clock, &used) != 0)
        return UNKNOWN_TIME;
    return used.tv_sec * SECOND + used.tv_nsec;
}
