#include "report/describe.h"

#include "base/text.h"
#include "target/core.h"
#include "target/kernel_thread.h"

#include <string.h>

enum { MOST_LISTED = 16 };

static const char *with_source(const char *function, const struct frame *frame) {
    if (frame->file)
        return text_format("%s (%s:%d)", function, text_basename(frame->file), frame->line);
    return frame->named && frame->module ? text_format("%s (%s)", function, frame->module)
                                         : function;
}

const char *describe_frame(const struct frame *frame) {
    return with_source(frame->function, frame);
}

/* How much a frame tells: a name in the program most, then an address in it, then libc. */
static int interest_of(const struct frame *frame) { return frame->system ? 0 : 1 + frame->named; }

const char *describe_function(const char *function) {
    const char *end = strrchr(function, ')');
    if (end && strpbrk(end, ">}:")) return function; /* they are in the name, which has none */
    for (int depth = 0; end && end > function; end--) {
        depth += (*end == ')') - (*end == '(');
        if (depth > 0) continue;
        const char *name = text_format("%.*s", (int)(end - function), function);
        return strcmp(name, "operator") ? name : function;
    }
    return function;
}

const char *describe_stack(const struct stack *stack, size_t most) {
    const char *text = "";
    int best = 0;
    for (size_t i = 0; stack && i < stack->depth; i++)
        if (interest_of(stack->frames[i]) > best) best = interest_of(stack->frames[i]);
    for (size_t i = 0; stack && i < stack->depth; i++) {
        const struct frame *frame = stack->frames[i];
        if (interest_of(frame) < best) continue;
        const char *next = describe_function(frame->function);
        if (frame->file) next = with_source(next, frame);
        if (*text && strlen(text) + strlen(next) + strlen(" <  < ...") > most)
            return text_format("%s < ...", text);
        text = *text ? text_format("%s < %s", text, next) : text_shortened(next, most);
    }
    return text;
}

const char *describe_innermost(const struct stack *stack) {
    for (size_t i = 0; i < stack->depth; i++)
        if (!stack->frames[i]->system) return stack->frames[i]->function;
    return "";
}

const char *describe_outermost(const struct stack *stack) {
    for (size_t i = stack->depth; i-- > 0;)
        if (!stack->frames[i]->system) return stack->frames[i]->function;
    return "";
}

const char *describe_count(const struct snapshot *snapshot, size_t count) {
    return text_count(count, snapshot->on_barrow ? "G" : "thread");
}

const char *describe_thread(const struct snapshot *snapshot, const struct thread *thread) {
    const char *noun = thread->is_coroutine  ? "coroutine of G"
                       : snapshot->on_barrow ? "G"
                                             : "thread";
    return text_format("%s %d \"%s\"", noun, thread->tid, thread->name);
}

const char *describe_call(const struct thread *thread) {
    if (thread->call.number != NO_CALL) return call_name(thread->call.number);
    const struct frame *entrance =
        thread->is_coroutine && thread->stack->depth ? thread->stack->frames[0] : NULL;
    if (entrance && entrance->in_barrow && entrance->named) return entrance->function;
    return thread->bound ? "foreign call" : thread->wait;
}

static const char *describe_language_wait(const struct snapshot *snapshot,
                                          const struct language_wait *wait) {
    const struct thread *owner = snapshot_find(snapshot, wait->owner);
    if (!owner) return wait->what;
    const char *who = describe_thread(snapshot, owner);
    if (wait->kind == LANGUAGE_WAIT_JOIN) return text_format("the exit of %s", who);
    return text_format("%s, %s by %s", wait->what,
                       wait->kind == LANGUAGE_WAIT_RESULT ? "run" : "held", who);
}

const char *describe_target(const struct snapshot *snapshot, const struct thread *thread) {
    if (thread->language.wait.kind) return describe_language_wait(snapshot, &thread->language.wait);
    const struct futex_wait *futex = &thread->futex;
    if (futex->is_join) {
        const struct thread *joined = snapshot_find(snapshot, futex->owner);
        if (joined) return text_format("the exit of %s", describe_thread(snapshot, joined));
    }
    if (futex->kind)
        return text_format("%s %s", futex->kind,
                           symbols_variable(&snapshot->modules, futex->address));
    return thread->call.target ?: thread->call.mount ? thread->call.mount->name : NULL;
}

const char *describe_locks(unsigned locks) {
    static const struct {
        enum barrow_lock lock;
        const char *reason;
    } reasons[] = {{BARROW_LOCK_FILE_TABLE, "a descriptor table of its own"},
                   {BARROW_LOCK_LENT, "a priority that it has inherited"},
                   {BARROW_LOCK_STATE, "a change of credentials, namespace or sandbox"},
                   {BARROW_LOCK_SCHEDULING, "a change of affinity or priority"},
                   {BARROW_LOCK_RESOURCE, "a shared mutex, CPU timer or private io_uring"},
                   {BARROW_LOCK_FOREIGN, "a foreign call"},
                   {BARROW_LOCK_ASKED, "barrow_lock_os_thread"}};
    for (size_t i = 0; i < COUNT_OF(reasons); i++)
        if (locks & reasons[i].lock) return reasons[i].reason;
    return NULL;
}

/* `dump --all` repeats one stack many thousand times, so the arrays are shared. */
void put_stack(json_object *object, const struct stack *stack) {
    static struct map arrays;
    struct map_entry *entry = map_insert(&arrays, &(uintptr_t){PART(stack)}, sizeof(uintptr_t));
    if (!entry->value) {
        entry->value = json_object_new_array();
        for (size_t i = 0; i < stack->depth; i++)
            push_text(entry->value, describe_frame(stack->frames[i]));
    }
    json_object_object_add(object, "stack", json_object_get(entry->value));
}

void put_members(json_object *object, const struct group *group) {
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

json_object *json_of_snapshot(const struct snapshot *snapshot) {
    json_object *object = json_object_new_object();
    put_number(object, "pid", (uint64_t)snapshot->process.pid);
    put_text(object, "name", snapshot->process.name);
    put_text(object, "state", process_state_name(snapshot->process.state));
    put_flag(object, "stopped", snapshot->process.stopped);
    put_flag(object, "core", snapshot->process.core);
    put_number(object, "gs", snapshot->on_barrow ? snapshot->count - snapshot->coroutines : 0);
    put_number(object, "coroutines", snapshot->coroutines);
    put_number(object, "threads",
               snapshot->on_barrow ? snapshot->process.threads : snapshot->count);
    put_text(object, "summary", describe_snapshot(snapshot));
    return object;
}

static const char *describe_condition(const struct snapshot *snapshot) {
    const struct core *core = snapshot->process.core;
    if (!core) return snapshot->process.stopped ? ", stopped" : "";
    if (!core->signal) return ", core file";
    const struct thread *thread = snapshot_crashed_thread(snapshot);
    return text_format(", core file: %s%s%s", strsignal(core->signal), thread ? " in " : "",
                       thread ? describe_thread(snapshot, thread) : "");
}

const char *describe_snapshot(const struct snapshot *snapshot) {
    static const char *const states[] = {[PROCESS_UNLOADED] = "is not on barrow",
                                         [PROCESS_DORMANT] = "barrow is dormant in it",
                                         [PROCESS_NATIVE] = "barrow stayed native in it"};
    const struct process *process = &snapshot->process;
    const char *who =
        text_format("%s (pid %d%s)", process->name, process->pid, describe_condition(snapshot));
    if (!snapshot->on_barrow)
        return text_format("%s has %s, and %s.", who, text_count(snapshot->count, "kernel thread"),
                           states[process->state]);
    return text_format(
        "%s runs %s on %s and %s.", who, text_count(snapshot->count - snapshot->coroutines, "G"),
        text_count(process->threads, "kernel thread"), text_count(snapshot->summary.maxprocs, "P"));
}
