#include "documents/documents.h"

#include "base/text.h"
#include "report/causes.h"
#include "report/describe.h"
#include "report/need.h"
#include "verdict/findings.h"

#include <string.h>

/* What the threads of a cause have in common: one file, or else their mount. */
static const char *target_of(const struct snapshot *snapshot, const struct group *cause) {
    const struct mount *mount = cause->example->call.mount;
    return mount && cause->targets_differ ? mount->name : describe_target(snapshot, cause->example);
}

/* One look misses the threads that a program locks, or blocks only now and then, so no number is
 * promised here. */
static const char *saving_of(const struct snapshot *snapshot, size_t needed) {
    if (needed >= snapshot->count || snapshot->process.core) return "";
    if (!modules_include_glibc(&snapshot->modules))
        return "barrow cannot run this program, since it is static or does not use glibc.";
    return text_format("To learn what barrow would save it, run barrow doctor %d.",
                       snapshot->process.pid);
}

static const char *heading_of(const struct group *cause) {
    const struct thread *thread = cause->example;
    const char *call = describe_call(thread), *text = text_count(cause->kernel_threads, "thread");
    if (cause->kernel_threads == 0)
        text = text_format("%s queued for %s", text_count(cause->queued, "G"), call);
    else if (thread->state == THREAD_RUNNING && !thread->bound)
        text = text_format("%s running", text);
    else
        text = text_format("%s in %s", text, call);
    if (cause->kernel_threads && cause->queued)
        text = text_format("%s and %s queued behind", text, text_count(cause->queued, "G"));
    if (thread->waited < 0) return text;
    return text_format("%s, for %s%s", text, cause->count > 1 ? "up to " : "",
                       text_duration(thread->waited));
}

/* "/mnt/slow (fuse.slowfs): logs/1.tmp and others" */
static const char *place_of(const struct snapshot *snapshot, const struct group *cause) {
    const struct thread *thread = cause->example;
    const struct mount *mount = thread->call.mount;
    const char *target = describe_target(snapshot, thread);
    if (mount && thread->call.target) {
        size_t length = strlen(mount->name);
        if (text_starts_with(target, mount->name) && target[length] == '/') target += length + 1;
        target = text_format("%s (%s): %s", mount->name, mount->type, target);
    }
    return target ? text_format("%s%s", target, cause->targets_differ ? " and others" : "") : NULL;
}

static void put_code(json_object *object, const struct thread *thread) {
    put_stack(object, thread->stack);
    put_text(object, "at", describe_stack(thread->stack, SIZE_MAX));
    put_text(object, "created_by", describe_stack(thread->created_by, SIZE_MAX));
}

static void put_cause(json_object *object, const struct snapshot *snapshot,
                      const struct group *cause, const struct verdict *verdict) {
    const struct thread *thread = cause->example;
    const struct mount *mount = thread->call.mount;
    put_number(object, "threads", cause->kernel_threads);
    put_number(object, "queued", cause->queued);
    put_text(object, "call", describe_call(thread));
    put_text(object, "target", target_of(snapshot, cause));
    put_text(object, "file", mount ? thread->call.target : NULL);
    put_text(object, "mount", mount ? mount->name : NULL);
    put_text(object, "filesystem", mount ? mount->type : NULL);
    put_seconds(object, "seconds", thread->waited);
    put_code(object, thread);
    put_text(object, "advice", cause_advice(snapshot, thread));
    put_text(object, "text", heading_of(cause));
    put_text(object, "on", place_of(snapshot, cause));
    /* A queue for kernel threads is worth showing even where it is no trouble yet. */
    bool is_healthy = !strcmp(verdict->all[0].kind, "healthy");
    /* Where a throttled thread happens to be says nothing, and would seem to blame it. */
    bool is_throttled = !strcmp(verdict->all[0].kind, "cpu_quota");
    put_flag(object, "in_verdict",
             is_throttled ||
                 (!(is_healthy && cause->queued) && diagnosis_involves(&verdict->all[0], thread)));
}

static void put_finding(json_object *object, const struct finding *finding) {
    put_text(object, "kind", finding->kind);
    put_number(object, "count", finding->count);
    put_text(object, "text", finding->text);
    put_text(object, "advice", finding->advice);
    put_flag(object, "in_verdict", finding->in_verdict);
    json_object *witnesses = put_array(object, "witnesses");
    for (size_t i = 0; i < finding->witness_count; i++) {
        const struct thread *thread = finding->witnesses[i].thread;
        json_object *witness = push_object(witnesses);
        put_number(witness, "tid", (uint32_t)thread->tid);
        put_text(witness, "name", thread->name);
        put_text(witness, "role", finding->witnesses[i].role);
        put_code(witness, thread);
    }
}

static void put_link(json_object *object, const struct link *link) {
    const struct thread *thread = link->threads.example;
    put_number(object, "threads", link->threads.count);
    put_text(object, "text", link->text);
    put_text(object, "target", link->target);
    put_flag(object, "inferred", link->inferred);
    put_seconds(object, "seconds", thread ? thread->waited : UNKNOWN_TIME);
    put_members(object, &link->threads);
    if (link->pid) put_number(object, "pid", (uint32_t)link->pid);
    if (thread)
        put_code(object, thread);
    else
        put_array(object, "stack");
}

static void put_diagnosis(json_object *object, const struct diagnosis *diagnosis) {
    put_text(object, "kind", diagnosis->kind);
    put_text(object, "text", diagnosis->text);
    put_text(object, "advice", diagnosis->advice);
    put_number(object, "threads", diagnosis->count);
    json_object *chain = put_array(object, "chain");
    for (size_t i = 0; i < diagnosis->link_count; i++)
        put_link(push_object(chain), &diagnosis->chain[i]);
}

static void put_counts(json_object *document, const struct snapshot *snapshot,
                       const struct groups *causes) {
    if (!snapshot->on_barrow) {
        size_t needed = need_on_barrow(&snapshot->process, false).total;
        put_number(document, "threads_on_barrow", needed);
        put_text(document, "saving", saving_of(snapshot, needed));
        return;
    }
    size_t parked = 0, runnable = 0, held = 0, threads = snapshot->process.threads;
    for (size_t i = 0; i < snapshot->count; i++) {
        const struct thread *thread = &snapshot->threads[i];
        parked += thread->state == THREAD_PARKED && !thread->locks && !thread->is_coroutine;
        runnable += thread->state == THREAD_RUNNABLE;
    }
    for (size_t i = 0; i < causes->count; i++) held += causes->all[i].kernel_threads;
    put_number(document, "parked", parked);
    put_number(document, "runnable", runnable);
    /* No G holds sysmon, or the Ms that poll or wait for reuse. */
    put_number(document, "spare_threads", threads > held ? threads - held : 0);
    put_number(document, "maxprocs", snapshot->summary.maxprocs);
}

json_object *why_document(struct snapshot *snapshot) {
    struct verdict verdict = verdict_of(snapshot);
    struct groups causes = causes_of(snapshot);
    struct findings findings = findings_of(snapshot, &verdict);
    json_object *document = json_of_snapshot(snapshot);
    put_diagnosis(put_object(document, "verdict"), &verdict.all[0]);
    json_object *array = put_array(document, "also");
    for (size_t i = 1; i < verdict.count; i++) put_diagnosis(push_object(array), &verdict.all[i]);
    put_counts(document, snapshot, &causes);
    array = put_array(document, "causes");
    for (size_t i = 0; i < causes.count; i++)
        put_cause(push_object(array), snapshot, &causes.all[i], &verdict);
    array = put_array(document, "findings");
    for (size_t i = 0; i < findings.count; i++) put_finding(push_object(array), &findings.all[i]);
    return document;
}
