#include "base/text.h"
#include "commands/command.h"
#include "report/causes.h"
#include "report/describe.h"
#include "report/findings.h"

#include <stdlib.h>
#include <string.h>

enum {
    KERNEL_STACK_KIB = 16,
    MOST_CAUSES = 12,
    LEAST_CAUSES = 3,
    MOST_FINDINGS = 4,
    MOST_WITNESSES = 3,
    NOISE_RATIO = 200,
    FEW_SPARE_THREADS = 8,
};

static const char *all, *json;

struct verdict {
    struct snapshot *snapshot;
    struct groups causes;
    struct findings findings;
    size_t parked, runnable;
    size_t spare; /* kernel threads that no G holds: sysmon, and Ms that poll or wait for reuse */
    size_t shown_causes, shown_findings;
};

/* What the threads of a cause have in common: one file, or else their mount. */
static const char *target_of(const struct snapshot *snapshot, const struct group *cause) {
    const struct mount *mount = cause->example->call.mount;
    return mount && cause->targets_differ ? mount->name : describe_target(snapshot, cause->example);
}

static const char *saving_of(const struct snapshot *snapshot) {
    size_t needed = threads_needed_on_barrow(snapshot);
    if (needed >= snapshot->count) return "barrow would save it no kernel threads as it is now.";
    if (!modules_include_glibc(&snapshot->modules))
        return "barrow cannot run this program, since it is static or does not use glibc.";
    size_t saved = snapshot->count - needed;
    return text_format(
        "On barrow it would need about %s, saving %s and %.1f MiB of kernel stacks. %s",
        text_count(needed, "kernel thread"), text_number(saved),
        (double)saved * KERNEL_STACK_KIB / 1024,
        snapshot->process.state == PROCESS_NATIVE ? "See barrow doctor."
                                                  : "Start it with barrow run.");
}

static void put_cause(json_object *object, const struct snapshot *snapshot,
                      const struct group *cause) {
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
    put_stack(object, thread->stack);
    put_text(object, "created_by", describe_stack(thread->created_by, SIZE_MAX));
    put_text(object, "advice", cause_advice(snapshot, thread));
}

static void put_finding(json_object *object, const struct finding *finding) {
    put_text(object, "kind", finding->kind);
    put_number(object, "count", finding->count);
    put_text(object, "text", finding->text);
    put_text(object, "advice", finding->advice);
    json_object *witnesses = put_array(object, "witnesses");
    for (size_t i = 0; i < finding->witness_count; i++) {
        const struct thread *thread = finding->witnesses[i].thread;
        json_object *witness = push_object(witnesses);
        put_number(witness, "tid", (uint32_t)thread->tid);
        put_text(witness, "name", thread->name);
        put_text(witness, "role", finding->witnesses[i].role);
        put_stack(witness, thread->stack);
        put_text(witness, "created_by", describe_stack(thread->created_by, SIZE_MAX));
    }
}

static void print_as_json(const struct verdict *verdict) {
    const struct snapshot *snapshot = verdict->snapshot;
    json_object *object = json_of_snapshot(snapshot);
    if (snapshot->on_barrow) {
        put_number(object, "parked", verdict->parked);
        put_number(object, "runnable", verdict->runnable);
        put_number(object, "spare_threads", verdict->spare);
    } else {
        put_number(object, "threads_on_barrow", threads_needed_on_barrow(snapshot));
        put_text(object, "saving", saving_of(snapshot));
    }
    json_object *causes = put_array(object, "causes"), *findings = put_array(object, "findings");
    for (size_t i = 0; i < verdict->causes.count; i++)
        put_cause(push_object(causes), snapshot, &verdict->causes.all[i]);
    for (size_t i = 0; i < verdict->findings.count; i++)
        put_finding(push_object(findings), &verdict->findings.all[i]);
    print_json(object);
}

static void print_heading(FILE *out, enum colour which, const char *text) {
    fputs(colour(which), out);
    print_wrapped(out, "", text);
    fputs(colour(PLAIN), out);
}

static void print_stack(FILE *out, const char *label, const struct stack *stack) {
    if (stack->depth == 0) return;
    print_wrapped(out, label,
                  describe_stack(stack, all ? SIZE_MAX : screen_columns() - 1 - strlen(label)));
}

static void print_cause(FILE *out, const struct snapshot *snapshot, const struct group *cause) {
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
    if (thread->waited >= 0)
        text = text_format("%s, for %s%s", text, cause->count > 1 ? "up to " : "",
                           text_duration(thread->waited));
    print_heading(out, BOLD, text);

    const struct mount *mount = thread->call.mount;
    const char *target = describe_target(snapshot, thread),
               *more = cause->targets_differ ? " and others" : "";
    if (mount && thread->call.target) {
        size_t length = strlen(mount->name);
        if (text_starts_with(target, mount->name) && target[length] == '/') target += length + 1;
        target = text_format("%s (%s): %s", mount->name, mount->type, target);
    }
    if (target) print_wrapped(out, "  on ", text_format("%s%s", target, more));
    print_stack(out, "  at ", thread->stack);
}

static void print_finding(FILE *out, const struct finding *finding) {
    print_heading(out, strcmp(finding->kind, "deadlock") ? YELLOW : RED, finding->text);
    for (size_t i = 0; i < finding->witness_count; i++) {
        const struct witness *witness = &finding->witnesses[i];
        if (i == MOST_WITNESSES && !all) {
            fprintf(out, "  and %zu more\n", finding->witness_count - i);
            break;
        }
        bool is_one_word = !strchr(witness->role, ' ');
        if (!is_one_word) print_wrapped(out, "  ", witness->role);
        print_stack(out, is_one_word ? text_format("  %s at ", witness->role) : "    at ",
                    witness->thread->stack);
    }
}

static void advise(FILE *out, struct map *given, const char *advice) {
    size_t before = given->count;
    if (*advice) map_insert(given, advice, strlen(advice));
    if (given->count > before) print_wrapped(out, before ? "        " : "Advice: ", advice);
}

static bool needs_advice(const struct verdict *verdict, const struct group *cause) {
    const struct thread *thread = cause->example;
    if (thread->state == THREAD_RUNNING && !thread->locks) return false;
    if (thread->futex.is_lock && verdict->shown_findings) return false; /* a finding says more */
    bool waits_by_design = thread_is_idle(thread) || thread->call.kind == CALL_COMPLETION;
    return cause->count > 1 || (!waits_by_design && thread->waited > SECOND);
}

static size_t threads_involved(const struct groups *causes) {
    size_t total = 0;
    for (size_t i = 0; i < causes->count; i++) total += causes->all[i].count;
    return total;
}

/* Only for causes of weight: a tenth of the threads and queued Gs. */
static void print_advice(FILE *out, const struct verdict *verdict) {
    struct map given = {0};
    size_t total = threads_involved(&verdict->causes);
    for (size_t i = 0; i < verdict->shown_causes; i++) {
        const struct group *cause = &verdict->causes.all[i];
        if (all || (cause->count * 10 >= total && needs_advice(verdict, cause)))
            advise(out, &given, cause_advice(verdict->snapshot, cause->example));
    }
    for (size_t i = 0; i < verdict->shown_findings; i++)
        advise(out, &given, verdict->findings.all[i].advice);
    if (given.count == 0) fputs("Nothing stands out.\n", out);
    map_clear(&given);
}

static void print_what_is_hidden(FILE *out, const struct verdict *verdict) {
    const struct findings *findings = &verdict->findings;
    size_t hidden =
        verdict->causes.count - verdict->shown_causes + findings->count - verdict->shown_findings;
    if (!hidden) return;
    const char *kinds = "";
    for (size_t i = verdict->shown_findings; i < findings->count; i++)
        if (!strstr(kinds, findings->all[i].kind))
            kinds =
                text_format("%s%s %s", kinds, *kinds ? "," : ", including:", findings->all[i].kind);
    print_heading(out, FAINT, text_format("(%zu more with --all%s)", hidden, kinds));
}

static void print_verdict(FILE *out, const struct verdict *verdict) {
    const struct snapshot *snapshot = verdict->snapshot;
    print_wrapped(out, "", describe_snapshot(snapshot));
    if (verdict->parked || verdict->runnable) {
        fprintf(out, "Parked, holding no kernel thread: %s.", text_count(verdict->parked, "G"));
        if (verdict->runnable)
            fprintf(out, " Waiting for a P: %s.", text_count(verdict->runnable, "G"));
        fputc('\n', out);
    }
    if (verdict->spare > snapshot->summary.maxprocs + FEW_SPARE_THREADS)
        fprintf(out, "Idle, and kept a few seconds for reuse: %s.\n",
                text_count(verdict->spare, "kernel thread"));
    if (verdict->shown_causes) fputc('\n', out);
    for (size_t i = 0; i < verdict->shown_causes; i++)
        print_cause(out, snapshot, &verdict->causes.all[i]);
    if (verdict->shown_findings) fputc('\n', out);
    for (size_t i = 0; i < verdict->shown_findings; i++)
        print_finding(out, &verdict->findings.all[i]);
    print_what_is_hidden(out, verdict);
    fputc('\n', out);
    print_advice(out, verdict);
    if (!snapshot->on_barrow) print_wrapped(out, "", saving_of(snapshot));
}

/* One row is left for the prompt. */
static bool fits_screen(const struct verdict *verdict) {
    char *text;
    size_t size, rows = 0;
    FILE *draft = open_memstream(&text, &size);
    if (!draft) return true;
    print_verdict(draft, verdict);
    fclose(draft);
    for (size_t i = 0; i < size; i++) rows += text[i] == '\n';
    free(text);
    return rows < screen_rows();
}

/* One of a handful among thousands, and not stuck in the kernel, where it might hold up the rest.
 */
static bool is_noise(const struct group *cause, size_t total) {
    const struct thread *thread = cause->example;
    bool stuck = thread->state != THREAD_RUNNING && !thread_is_idle(thread);
    return cause->count * NOISE_RATIO < total && !stuck;
}

/* Stray threads go first, then lesser findings, and the leading causes last. */
static void trim_to_screen(struct verdict *verdict) {
    size_t *causes = &verdict->shown_causes, *findings = &verdict->shown_findings;
    if (*causes > MOST_CAUSES) *causes = MOST_CAUSES;
    if (*findings > MOST_FINDINGS) *findings = MOST_FINDINGS;
    size_t total = threads_involved(&verdict->causes);
    while (*causes > 1 && is_noise(&verdict->causes.all[*causes - 1], total)) --*causes;
    while (!fits_screen(verdict) && (*causes > 1 || *findings > 1)) {
        bool spare_cause =
            *causes > LEAST_CAUSES || (*causes > 1 && verdict->causes.all[*causes - 1].count == 1);
        --*(spare_cause || *findings <= 1 ? causes : findings);
    }
}

static int by_threads_involved(const void *left, const void *right) {
    const struct group *a = left, *b = right;
    return DESCENDING(a->count, b->count) ?: DESCENDING(a->kernel_threads, b->kernel_threads);
}

static size_t spare_threads(const struct snapshot *snapshot, const struct groups *causes) {
    size_t held = 0, threads = snapshot->process.threads;
    for (size_t i = 0; i < causes->count; i++) held += causes->all[i].kernel_threads;
    return snapshot->on_barrow && threads > held ? threads - held : 0;
}

static int why(char **operands) {
    struct snapshot *snapshot = snapshot_take(operands[0]);
    struct verdict verdict = {
        .snapshot = snapshot, .causes = causes_of(snapshot), .findings = findings_of(snapshot)};
    for (size_t i = 0; i < snapshot->count; i++) {
        const struct thread *thread = &snapshot->threads[i];
        verdict.parked += thread->state == THREAD_PARKED && !thread->locks && !thread->is_coroutine;
        verdict.runnable += thread->state == THREAD_RUNNABLE;
    }
    verdict.spare = spare_threads(snapshot, &verdict.causes);
    if (json) {
        print_as_json(&verdict);
        return 0;
    }
    /* To a reader, a long queue matters more than a cause that holds a few threads. */
    sort(verdict.causes.all, verdict.causes.count, sizeof(struct group), by_threads_involved);
    verdict.shown_causes = verdict.causes.count;
    verdict.shown_findings = verdict.findings.count;
    if (!all) trim_to_screen(&verdict);
    print_verdict(stdout, &verdict);
    return 0;
}

const struct command why_command = {
    .name = "why",
    .operands = "PID",
    .summary = "Say why a process has so many threads, on barrow or not",
    .examples = "  barrow why $(pidof server)\n"
                "  barrow why --json 1234 | jq '.causes[0]'\n",
    .least_operands = 1,
    .most_operands = 1,
    .flags = {{"all", NULL, "show every cause and whole stacks, not just one screen", &all, 'a'},
              JSON_FLAG(json)},
    .run = why,
};
