#include "base/text.h"
#include "commands/command.h"
#include "formats/pprof.h"
#include "report/describe.h"

#include <string.h>

enum { MOST_LISTED = 16 };

static const char *all, *folded, *pprof, *json;

static bool by_stack(const struct thread *thread, struct group_key *key) {
    *key = (struct group_key){{PART(thread->stack), PART(thread->wait), PART(thread->created_by),
                               thread->is_coroutine, PART(all ? thread : NULL)}};
    return true;
}

static void print_heading(const struct snapshot *snapshot, const struct group *group) {
    const struct thread *thread = group->example;
    const char *who = describe_thread(snapshot, thread);
    if (group->count > 1)
        who = text_format("%s %s\"%s\"",
                          thread->is_coroutine ? text_count(group->count, "coroutine")
                                               : describe_count(snapshot, group->count),
                          group->names_differ ? "such as " : "", thread->name);
    printf("\n%s%s%s: %s", colour(BOLD), who, colour(PLAIN), thread->wait);
    if (thread->state == THREAD_QUEUED) printf(" for %s", describe_call(thread));
    if (thread->waited >= 0)
        printf(", %s%s", group->count > 1 ? "up to " : "", text_duration(thread->waited));
    if (thread->locks) printf(", locked by %s", describe_locks(thread->locks));
    const char *target = describe_target(snapshot, thread);
    if (target) printf("\n  on %s%s", target, group->targets_differ ? " and others" : "");
    putchar('\n');
}

/* Every thread starts in the same few frames of libc's. */
static size_t depth_without_start(const struct stack *stack) {
    size_t depth = stack->depth;
    while (depth && stack->frames[depth - 1]->system && !stack->frames[depth - 1]->is_note) depth--;
    return depth ?: stack->depth;
}

static void print_frame(const struct frame *frame, const char *text) {
    printf("    %s%s%s\n", colour(frame->system ? FAINT : PLAIN), text, colour(PLAIN));
}

static bool is_library_code(const struct frame *frame) { return frame->system && !frame->is_note; }

/* The workings of libc and the C++ library would bury the program's own frames, so a run of them
 * is shown by the one that the program called, on one row. Recursion is shown once. */
static void print_briefly(const struct stack *stack) {
    size_t depth = depth_without_start(stack), repeats = 0;
    bool has_own_code = *describe_innermost(stack);
    for (size_t i = 0; i < depth; i++) {
        const struct frame *frame = stack->frames[i];
        const struct frame *caller = i + 1 < depth ? stack->frames[i + 1] : NULL;
        if (has_own_code && caller && is_library_code(frame) && is_library_code(caller)) continue;
        repeats++;
        if (caller == frame) continue;
        const char *text = describe_frame(frame);
        if (frame->system) text = text_shortened(text, screen_columns() - 1 - strlen("    "));
        print_frame(frame, repeats > 1 ? text_format("%s, %zu times", text, repeats) : text);
        repeats = 0;
    }
}

static void print_frames(const struct stack *stack) {
    if (stack->depth == 0)
        puts("    (its stack could not be read)");
    else if (!all)
        print_briefly(stack);
    else
        for (size_t i = 0; i < stack->depth; i++)
            print_frame(stack->frames[i], describe_frame(stack->frames[i]));
}

static void print_group(const struct snapshot *snapshot, const struct group *group) {
    const struct thread *thread = group->example;
    print_heading(snapshot, group);
    print_frames(thread->stack);
    if (thread->created_by)
        printf("  created by %s\n", describe_stack(thread->created_by, SIZE_MAX));
}

static void print_folded(const struct group *group) {
    const struct stack *stack = group->example->stack;
    if (stack->depth == 0) fputs("[unknown]", stdout);
    for (size_t i = stack->depth; i-- > 0;) {
        for (const char *c = stack->frames[i]->function; *c; c++) putchar(*c == ';' ? ':' : *c);
        if (i) putchar(';');
    }
    printf(" %zu\n", group->count);
}

static void put_members(json_object *object, const struct group *group) {
    json_object *tids = put_array(object, "tids"), *names = put_array(object, "names");
    struct map seen = {0};
    size_t listed = 0;
    for (size_t i = 0; i < group->count && seen.count < MOST_LISTED; i++) {
        const struct thread *thread = group->members[i];
        bool shares_tid = i && thread->tid == group->members[i - 1]->tid; /* as coroutines do */
        if (!shares_tid && listed++ < MOST_LISTED)
            json_object_array_add(tids, json_object_new_int(thread->tid));
        size_t before = seen.count;
        map_insert(&seen, thread->name, strlen(thread->name));
        if (seen.count > before) push_text(names, thread->name);
    }
    map_clear(&seen);
}

static void put_group(json_object *object, const struct snapshot *snapshot,
                      const struct group *group) {
    const struct thread *thread = group->example;
    put_number(object, "count", group->count);
    put_text(object, "name", thread->name);
    put_text(object, "wait", thread->wait);
    put_text(object, "call",
             thread->is_coroutine ? describe_call(thread) : call_name(thread->call.number));
    put_text(object, "target", describe_target(snapshot, thread));
    put_seconds(object, "seconds", thread->waited);
    put_stack(object, thread->stack);
    put_text(object, "created_by", describe_stack(thread->created_by, SIZE_MAX));
    put_flag(object, "coroutine", thread->is_coroutine);
    put_members(object, group);
}

static int dump(char **operands) {
    if (json && folded) fail_usage("--json and --folded are two formats; choose one");
    const struct snapshot *snapshot = snapshot_take(operands[0]);
    struct groups groups = groups_of(snapshot, by_stack);
    if (pprof) pprof_write(pprof, snapshot, &groups);
    if (json) {
        json_object *object = json_of_snapshot(snapshot), *array = put_array(object, "groups");
        for (size_t i = 0; i < groups.count; i++)
            put_group(push_object(array), snapshot, &groups.all[i]);
        print_json(object);
    } else if (folded) {
        for (size_t i = 0; i < groups.count; i++) print_folded(&groups.all[i]);
    } else if (pprof) {
        printf("Wrote the stacks of %s to %s.\n",
               describe_count(snapshot, snapshot->count - snapshot->coroutines), text_clean(pprof));
    } else {
        puts(describe_snapshot(snapshot));
        for (size_t i = 0; i < groups.count; i++) print_group(snapshot, &groups.all[i]);
    }
    return 0;
}

const struct command dump_command = {
    .name = "dump",
    .operands = "PID",
    .summary = "Print every thread's stack, with identical ones merged",
    .examples = "  barrow dump 1234\n"
                "  barrow dump --folded 1234 | flamegraph.pl >threads.svg\n"
                "  barrow dump --pprof threads.pb.gz 1234 && go tool pprof -top threads.pb.gz\n",
    .least_operands = 1,
    .most_operands = 1,
    .flags = {{"all", NULL, "list each thread by itself, with every frame", &all, 'a'},
              {"folded", NULL, "print one line for each stack, for flame graphs", &folded, 0},
              {"pprof", "FILE", "write a profile for go tool pprof", &pprof, 0},
              JSON_FLAG(json)},
    .run = dump,
};
