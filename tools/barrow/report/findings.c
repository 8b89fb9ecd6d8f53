#include "report/findings.h"

#include "base/text.h"
#include "report/causes.h"
#include "report/describe.h"

enum { LEAST_LEAK = 100 };

struct finding *finding_add(struct findings *findings, const char *kind, size_t count,
                            const char *text, const char *advice) {
    struct finding *finding = APPEND(findings->all, findings->count);
    *finding = (struct finding){.kind = kind, .count = count, .text = text, .advice = advice};
    return finding;
}

void finding_add_witness(struct finding *finding, const char *role, const struct thread *thread) {
    *APPEND(finding->witnesses, finding->witness_count) = (struct witness){role, thread};
}

/* A thread that serves requests waits too, but never for most of its life. */
static bool seems_forgotten(const struct thread *thread) {
    return thread->call.kind == CALL_SLEEP || thread->waited == UNKNOWN_TIME ||
           thread->waited > thread->age / 2 || thread->waited > 60 * SECOND;
}

static bool by_creation_site(const struct thread *thread, struct group_key *key) {
    *key = (struct group_key){{PART(thread->created_by), PART(describe_outermost(thread->stack))}};
    return thread_is_idle(thread) && !thread->futex.is_lock && !thread->is_coroutine &&
           !(thread->locks & BARROW_LOCK_FOREIGN);
}

static void find_leaks(struct snapshot *snapshot, struct findings *findings) {
    struct groups sites = groups_of(snapshot, by_creation_site);
    for (struct group *site = sites.all;
         site < sites.all + sites.count && site->count >= LEAST_LEAK; site++) {
        int64_t oldest = 0, newest = INT64_MAX;
        size_t forgotten = 0;
        for (size_t i = 0; i < site->count; i++) {
            forgotten += seems_forgotten(site->members[i]);
            int64_t age = site->members[i]->age > 0 ? site->members[i]->age : 0;
            if (age > oldest) oldest = age;
            if (age < newest) newest = age;
        }
        if (forgotten < LEAST_LEAK) continue;
        const struct thread *example = site->example;
        const char *origin =
            example->created_by
                ? text_format("created by %s", describe_stack(example->created_by, 160))
                : text_format("%s %s", example->whole_stack ? "started in" : "in",
                              text_shortened(describe_outermost(example->stack), 160));
        const char *text =
            text_format("Possible leak: %s %s are idle. The oldest is %s old, and the newest %s.",
                        describe_count(snapshot, site->count), origin, text_duration(oldest),
                        text_duration(newest));
        finding_add_witness(
            finding_add(
                findings, "leak", site->count, text,
                "If idle threads keep growing in number, make them exit, or reuse them in a pool."),
            "waiting", example);
    }
}

static bool by_lock_reason(const struct thread *thread, struct group_key *key) {
    *key = (struct group_key){{thread->locks, PART(thread->created_by)}};
    return thread->locks & ~(unsigned)BARROW_LOCK_FOREIGN;
}

static void find_locked_gs(struct snapshot *snapshot, struct findings *findings) {
    struct groups groups = groups_of(snapshot, by_lock_reason);
    for (struct group *group = groups.all; group < groups.all + groups.count; group++) {
        const struct thread *example = group->example;
        const char *text =
            text_format("Locked to a kernel thread: %s, by %s.",
                        describe_count(snapshot, group->count), describe_locks(example->locks));
        if (example->created_by)
            text = text_format("%s Created by %s.", text, describe_stack(example->created_by, 160));
        finding_add_witness(
            finding_add(findings, "locked", group->count, text, cause_advice(snapshot, example)),
            "now", example);
    }
}

static bool by_coroutine_wait(const struct thread *thread, struct group_key *key) {
    enum call_kind kind = thread->call.kind;
    bool could_yield =
        kind == CALL_READ || kind == CALL_WRITE || kind == CALL_POLL || kind == CALL_SLEEP;
    *key = (struct group_key){{thread->is_coroutine, PART(thread->stack)}};
    return thread->is_coroutine || (thread->in_coroutine && could_yield);
}

static void find_coroutines(struct snapshot *snapshot, struct findings *findings) {
    struct groups groups = groups_of(snapshot, by_coroutine_wait);
    for (struct group *group = groups.all; group < groups.all + groups.count; group++) {
        const struct thread *example = group->example;
        const char *call = describe_call(example);
        struct finding *finding;
        if (example->is_coroutine)
            finding = finding_add(findings, "waiting_coroutines", group->count,
                                  text_format("Waiting in %s, while others run: %s.", call,
                                              text_count(group->count, "coroutine")),
                                  "");
        else
            finding = finding_add(
                findings, "blocking_coroutine", group->count,
                text_format(
                    "A coroutine blocks in %s on %s, which stalls the other coroutines there.",
                    call, describe_count(snapshot, group->count)),
                snapshot->summary.coroutines_yield
                    ? "A coroutine cannot yield inside libc, or while it holds a mutex. Make the "
                      "call directly, with no lock held."
                    : "If the program resumes its coroutines in turn, run it on barrow with "
                      "BARROW_COROUTINES=yield to overlap their waits.");
        finding_add_witness(finding, "waiting", example);
    }
}

static void find_stop(struct snapshot *snapshot, struct findings *findings) {
    if (snapshot->process.stopped)
        finding_add(findings, "stopped", snapshot->count - snapshot->coroutines,
                    "Stopped: a signal or a debugger keeps every thread from running.",
                    STOPPED_ADVICE);
}

struct findings findings_of(struct snapshot *snapshot) {
    static void (*const diagnoses[])(struct snapshot *, struct findings *) = {
        find_stop,  find_deadlocks,  find_convoys,  find_hogs,
        find_leaks, find_coroutines, find_locked_gs};
    struct findings findings = {0};
    for (size_t i = 0; i < COUNT_OF(diagnoses); i++) diagnoses[i](snapshot, &findings);
    return findings;
}
