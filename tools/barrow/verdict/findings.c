#include "verdict/findings.h"

#include "base/text.h"
#include "report/causes.h"
#include "report/describe.h"

#include <string.h>

enum { LEAST_CONVOY = 4 };

static struct finding *finding_add(struct findings *findings, const char *kind, size_t count,
                                   const char *text, const char *advice) {
    struct finding *finding = APPEND(findings->all, findings->count);
    *finding = (struct finding){.kind = kind, .count = count, .text = text, .advice = advice};
    return finding;
}

static void finding_add_witness(struct finding *finding, const char *role,
                                const struct thread *thread) {
    *APPEND(finding->witnesses, finding->witness_count) = (struct witness){role, thread};
}

static bool by_lock_reason(const struct thread *thread, struct group_key *key) {
    *key = (struct group_key){{thread->locks, PART(thread->created_by)}};
    return thread->locks & ~(unsigned)BARROW_LOCK_FOREIGN;
}

static void find_locked_gs(const struct snapshot *snapshot, struct findings *findings) {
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

static void find_coroutines(const struct snapshot *snapshot, struct findings *findings) {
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

/* Findings have fewer kinds than verdicts. NULL if the diagnosis is none of them. */
static const char *kind_of_finding(const struct diagnosis *diagnosis) {
    static const char *const shared[] = {"stopped", "deadlock", "abandoned_lock",
                                         "convoy",  "hog",      "leak"};
    for (size_t i = 0; i < COUNT_OF(shared); i++)
        if (!strcmp(diagnosis->kind, shared[i])) return shared[i];
    if (!strcmp(diagnosis->kind, "busy_wait")) return "hog";
    const struct link *first = diagnosis->link_count ? diagnosis->chain : NULL;
    return first && first->is_lock && first->threads.count >= LEAST_CONVOY ? "convoy" : NULL;
}

static void add_diagnosis(const struct diagnosis *diagnosis, struct findings *findings) {
    const char *kind = kind_of_finding(diagnosis);
    if (!kind) return;
    size_t count = strcmp(kind, "convoy") ? diagnosis->count : diagnosis->chain[0].threads.count;
    struct finding *finding =
        finding_add(findings, kind, count, diagnosis->text, diagnosis->advice);
    finding->in_verdict = true;
    for (const struct link *link = diagnosis->chain;
         link < diagnosis->chain + diagnosis->link_count; link++)
        if (link->threads.example) finding_add_witness(finding, link->text, link->threads.example);
}

struct findings findings_of(const struct snapshot *snapshot, const struct verdict *verdict) {
    struct findings findings = {0};
    for (size_t i = 0; i < verdict->count; i++) add_diagnosis(&verdict->all[i], &findings);
    find_coroutines(snapshot, &findings);
    find_locked_gs(snapshot, &findings);
    return findings;
}
