#include "stacks/frames.h"

#include "base/map.h"
#include "base/text.h"

#include <stdlib.h>

const struct frame *frame_kept(const struct frame *frame) {
    static struct map frames;
    uintptr_t key[] = {(uintptr_t)frame->function, (uintptr_t)frame->file, (uintptr_t)frame->module,
                       (uintptr_t)frame->line};
    struct map_entry *entry = map_insert(&frames, key, sizeof key);
    if (entry->value) return entry->value;
    struct frame *kept = entry->value = allocate(1, sizeof *kept);
    *kept = *frame;
    return kept;
}

const struct frame *frame_note(const char *text) {
    return frame_kept(&(struct frame){
        .function = text_clean(text), .named = true, .system = true, .is_note = true});
}

void frames_add_all(struct frame_list *list, const struct stack *stack) {
    for (size_t i = 0; i < stack->depth; i++) *APPEND(list->frames, list->count) = stack->frames[i];
}

const struct stack *stack_kept(struct frame_list *list) {
    static struct map stacks;
    const void *key = list->frames ? (const void *)list->frames : "";
    struct map_entry *entry = map_insert(&stacks, key, list->count * sizeof(struct frame *));
    if (!entry->value) {
        struct stack *stack = entry->value = allocate(1, sizeof *stack);
        *stack = (struct stack){list->count, (const struct frame *const *)entry->key};
    }
    free(list->frames);
    return entry->value;
}
