#include "monitor/inquiry.h"

#include "base/text.h"
#include "documents/documents.h"
#include "documents/fields.h"
#include "report/describe.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define PATIENCE (120 * SECOND)
#define LOOK_EVERY (20 * MILLISECOND)

/* Stands in for the verdict if the process dies first, as it may just when threads pile up. */
static json_object *why_without_verdict(const struct snapshot *snapshot, json_object *dump,
                                        const struct groups *groups) {
    enum { MOST_LINKS = 4 };
    json_object *why = json_of_snapshot(snapshot), *verdict = put_object(why, "verdict");
    put_text(verdict, "kind", "unknown");
    put_text(verdict, "text",
             "The look was cut short before its verdict. These are its largest "
             "groups of threads.");
    put_text(verdict, "advice", "barrow dump shows every stack.");
    json_object *chain = put_array(verdict, "chain");
    for (size_t i = 0; i < groups->count && i < MOST_LINKS; i++) {
        json_object *link = push_object(chain), *group = field_item(dump, "groups", i);
        put_number(link, "threads", groups->all[i].count);
        put_text(link, "text",
                 text_format("%s: %s", field_text(group, "heading"), field_text(group, "wait")));
        put_text(link, "target", field_text(group, "target"));
        put_text(link, "at", describe_stack(groups->all[i].example->stack, SIZE_MAX));
    }
    return why;
}

static _Noreturn void answer(const struct inquiry *inquiry, pid_t pid, pid_t parent) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent) _exit(1);
    signal(SIGINT, SIG_IGN);
    signal(SIGTSTP, SIG_IGN);
    dup2(inquiry->error_file, STDOUT_FILENO);
    dup2(inquiry->error_file, STDERR_FILENO);

    struct snapshot *snapshot = snapshot_take(formatted("%d", pid));
    struct groups groups = dump_groups(snapshot, false);
    json_object *both = json_object_new_object(), *dump = dump_document(snapshot, &groups);
    json_object_object_add(both, "why", why_without_verdict(snapshot, dump, &groups));
    json_object_object_add(both, "dump", dump);
    if (groups.count) json_object_to_fd(inquiry->stacks_file, both, JSON_C_TO_STRING_PLAIN);
    json_object_object_add(both, "why", why_document(snapshot));
    /* In a process that has died meanwhile, every wait seems to have ended. */
    process_require_memory(&snapshot->process);
    _exit(json_object_to_fd(inquiry->answer_file, both, JSON_C_TO_STRING_PLAIN) != 0);
}

void inquiry_start(struct inquiry *inquiry, pid_t pid) {
    *inquiry = (struct inquiry){.answer_file = memfd_create("answer", MFD_CLOEXEC),
                                .stacks_file = memfd_create("stacks", MFD_CLOEXEC),
                                .error_file = memfd_create("error", MFD_CLOEXEC),
                                .give_up_at = monotonic_now() + PATIENCE};
    pid_t parent = getpid();
    signal(SIGCHLD, SIG_DFL);
    fflush(stdout);
    inquiry->child = inquiry->answer_file < 0 || inquiry->error_file < 0 ? -1 : fork();
    if (inquiry->child == 0) answer(inquiry, pid, parent);
    if (inquiry->child < 0)
        snprintf(inquiry->error, sizeof inquiry->error, "cannot start a process: %s",
                 strerror(errno));
}

static void read_error(struct inquiry *inquiry, int status) {
    char text[sizeof inquiry->error] = "";
    if (pread(inquiry->error_file, text, sizeof text - 1, 0) <= 0)
        snprintf(text, sizeof text, "the look failed: %s",
                 WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "its answer was lost");
    const char *line = text + (text_starts_with(text, "barrow: ") ? strlen("barrow: ") : 0);
    snprintf(inquiry->error, sizeof inquiry->error, "%.*s", (int)strcspn(line, "\n"), line);
}

static void close_files(struct inquiry *inquiry) {
    close(inquiry->answer_file);
    close(inquiry->stacks_file);
    close(inquiry->error_file);
    inquiry->child = 0;
}

static json_object *read_answer(int file) {
    return lseek(file, 0, SEEK_END) > 0 && lseek(file, 0, SEEK_SET) == 0 ? json_object_from_fd(file)
                                                                         : NULL;
}

bool inquiry_finish(struct inquiry *inquiry, int64_t until) {
    int status = 0;
    struct rusage usage = {0};
    while (inquiry->child > 0 && wait4(inquiry->child, &status, WNOHANG, &usage) == 0) {
        int64_t now = monotonic_now();
        if (now >= inquiry->give_up_at) {
            inquiry->answer = read_answer(inquiry->stacks_file);
            inquiry_cancel(inquiry);
            snprintf(inquiry->error, sizeof inquiry->error, "the look took too long");
            return true;
        }
        if (now >= until) return false;
        sleep_until(until - now < LOOK_EVERY ? until : now + LOOK_EVERY);
    }
    inquiry->cpu_time = (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * SECOND +
                        (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * 1000;
    if (inquiry->child > 0) {
        inquiry->answer = read_answer(status == 0 ? inquiry->answer_file : inquiry->stacks_file);
        if (!inquiry->answer) read_error(inquiry, status);
    }
    close_files(inquiry);
    return true;
}

/* A child that sleeps on a hung disk may outlast even this signal, so it is not waited for. */
void inquiry_cancel(struct inquiry *inquiry) {
    if (inquiry->child > 0) kill(inquiry->child, SIGKILL);
    if (inquiry->child) close_files(inquiry);
}

json_object *inquiry_verdict(json_object *answer) {
    return json_object_object_get(json_object_object_get(answer, "why"), "verdict");
}
