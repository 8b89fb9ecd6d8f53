#include "languages/reader.h"

#include <string.h>

void reader_add_native(struct frame_list *list, const struct modules *modules,
                       const struct trace *trace, size_t first, size_t end) {
    size_t start = list->count, kept = start;
    symbols_add(list, modules, trace->addresses + first, end - first);
    bool is_innermost = start == 0;
    for (size_t i = start; i < list->count; i++) {
        const struct frame *frame = list->frames[i];
        if (!frame->in_runtime || (is_innermost && (frame->named || i == 0)))
            list->frames[kept++] = frame;
        is_innermost &= !frame->in_runtime;
    }
    list->count = kept;
}

void reader_refuse(const char *language, const char *why) {
    static struct map said;
    size_t before = said.count;
    map_insert(&said, language, strlen(language));
    if (said.count > before)
        say("%s, so stacks show native frames in place of %s's", why, language);
}
