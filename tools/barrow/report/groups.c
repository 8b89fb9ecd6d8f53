#include "report/groups.h"

static uint64_t awaited_address(const struct thread *thread) {
    return thread->language.wait.kind ? thread->language.wait.address : thread->futex.address;
}

void group_add(struct group *group, const struct thread *thread) {
    *APPEND(group->members, group->count) = thread;
    const struct thread *first = group->members[0];
    if (!group->example || thread->waited > group->example->waited) group->example = thread;
    group->kernel_threads += thread_holds_kernel_thread(thread);
    group->queued += thread->state == THREAD_QUEUED;
    group->names_differ |= thread->name != first->name;
    group->targets_differ |= thread->call.target != first->call.target ||
                             awaited_address(thread) != awaited_address(first);
}

static int by_size(const void *left, const void *right) {
    const struct group *a = left, *b = right;
    return DESCENDING(a->count, b->count) ?: DESCENDING(b->members[0], a->members[0]);
}

struct groups groups_of(const struct snapshot *snapshot, group_by *classify) {
    struct groups groups = {0};
    struct map positions = {0}; /* counted from 1 */
    for (size_t i = 0; i < snapshot->count; i++) {
        struct group_key key = {0};
        if (!classify(&snapshot->threads[i], &key)) continue;
        struct map_entry *position = map_insert(&positions, &key, sizeof key);
        if (!position->value) {
            (void)APPEND(groups.all, groups.count);
            position->value = (void *)groups.count;
        }
        group_add(&groups.all[(size_t)position->value - 1], &snapshot->threads[i]);
    }
    map_clear(&positions);
    sort(groups.all, groups.count, sizeof *groups.all, by_size);
    return groups;
}
