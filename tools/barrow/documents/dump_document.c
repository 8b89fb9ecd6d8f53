#include "documents/documents.h"

#include "base/text.h"
#include "report/describe.h"

static bool by_stack(const struct thread *thread, struct group_key *key) {
    *key = (struct group_key){
        {PART(thread->stack), PART(thread->wait), PART(thread->created_by), thread->is_coroutine}};
    return true;
}

static bool by_thread(const struct thread *thread, struct group_key *key) {
    key->parts[0] = PART(thread);
    return true;
}

struct groups dump_groups(const struct snapshot *snapshot, bool all) {
    return groups_of(snapshot, all ? by_thread : by_stack);
}

static const char *heading_of(const struct snapshot *snapshot, const struct group *group) {
    const struct thread *thread = group->example;
    if (group->count == 1) return describe_thread(snapshot, thread);
    return text_format("%s %s\"%s\"",
                       thread->is_coroutine ? text_count(group->count, "coroutine")
                                            : describe_count(snapshot, group->count),
                       group->names_differ ? "such as " : "", thread->name);
}

/* Beside "stack", which has each frame as text: its function alone, and a letter for whose code it
 * is. `dump --all` repeats one stack many thousand times, so these are shared. */
static void put_frames(json_object *object, const struct stack *stack) {
    static struct map known;
    struct map_entry *entry = map_insert(&known, &(uintptr_t){PART(stack)}, sizeof(uintptr_t));
    if (!entry->value) {
        entry->value = json_object_new_object();
        json_object *functions = put_array(entry->value, "functions");
        char *origins = allocate(stack->depth + 1, 1);
        for (size_t i = 0; i < stack->depth; i++) {
            const struct frame *frame = stack->frames[i];
            push_text(functions, frame->function);
            origins[i] = (char)(frame->is_note ? 'n' : frame->system ? 'l' : 'p');
        }
        put_text(entry->value, "origins", origins);
    }
    json_object_object_foreach(entry->value, key, value)
        json_object_object_add(object, key, json_object_get(value));
}

/* barrow samples how long each G has a P, which includes page faults and time that the kernel gave
 * to others. The times are scaled so as not to exceed what the process has used. */
static double cpu_scale_of(const struct snapshot *snapshot) {
    double total = 0;
    for (size_t i = 0; snapshot->on_barrow && i < snapshot->count; i++)
        total += (double)snapshot->threads[i].cpu_time;
    return snapshot->cpu_time >= 0 && total > (double)snapshot->cpu_time
               ? (double)snapshot->cpu_time / total
               : 1;
}

static int64_t cpu_time_of(const struct group *group, double scale) {
    double total = 0;
    for (size_t i = 0; i < group->count; i++) total += scale * (double)group->members[i]->cpu_time;
    return total < (double)INT64_MAX ? (int64_t)total : UNKNOWN_TIME;
}

static void put_language(json_object *object, const struct snapshot *snapshot,
                         const struct language_thread *language) {
    if (language->language) put_text(object, "language", language->language);
    if (!language->wait.kind) return;
    const struct thread *owner = snapshot_find(snapshot, language->wait.owner);
    json_object *wait = json_object_new_object();
    json_object_object_add(object, "waits_for", wait);
    put_text(wait, "kind", language_wait_name(language->wait.kind));
    put_text(wait, "what", language->wait.what);
    if (owner) put_number(wait, "owner", (uint64_t)owner->tid);
}

static void put_group(json_object *object, const struct snapshot *snapshot,
                      const struct group *group, double cpu_scale) {
    const struct thread *thread = group->example;
    put_number(object, "count", group->count);
    put_text(object, "name", thread->name);
    put_text(object, "wait", thread->wait);
    put_text(object, "call",
             thread->is_coroutine ? describe_call(thread) : call_name(thread->call.number));
    put_text(object, "target", describe_target(snapshot, thread));
    put_seconds(object, "seconds", thread->waited);
    put_seconds(object, "cpu_seconds",
                snapshot->process.core && !snapshot->on_barrow ? UNKNOWN_TIME
                                                               : cpu_time_of(group, cpu_scale));
    put_stack(object, thread->stack);
    put_frames(object, thread->stack);
    put_text(object, "created_by", describe_stack(thread->created_by, SIZE_MAX));
    put_flag(object, "coroutine", thread->is_coroutine);
    put_language(object, snapshot, &thread->language);
    put_members(object, group);
    put_text(object, "heading", heading_of(snapshot, group));
    put_flag(object, "targets_differ", group->targets_differ);
    if (thread->state == THREAD_QUEUED) put_text(object, "queued_for", describe_call(thread));
    if (thread->locks) put_text(object, "locked_by", describe_locks(thread->locks));
}

json_object *dump_document(const struct snapshot *snapshot, const struct groups *groups) {
    json_object *document = json_of_snapshot(snapshot), *array = put_array(document, "groups");
    double cpu_scale = cpu_scale_of(snapshot);
    for (size_t i = 0; i < groups->count; i++)
        put_group(push_object(array), snapshot, &groups->all[i], cpu_scale);
    return document;
}
