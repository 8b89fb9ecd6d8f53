#include "languages/java/threads.h"

#include "languages/java/objects.h"
#include "languages/peek.h"
#include "languages/reader.h"

pid_t java_thread_tid(const struct java_layout *layout, uint64_t thread) {
    return (pid_t)peek32(peek64(thread + layout->thread_os) + layout->os_tid);
}

/* False if it is no thread, or is listed already. */
static bool add_thread(struct java *java, uint64_t thread) {
    pid_t tid = java_thread_tid(&java->layout, thread);
    struct map_entry *entry = map_insert(&java->by_tid, &tid, sizeof tid);
    if (!thread || entry->value || java->count == LANGUAGE_MOST_THREADS) return false;
    entry->value = map_insert(&java->by_address, &thread, sizeof thread)->value = (void *)thread;
    *APPEND(java->threads, java->count) = thread;
    return true;
}

/* Older versions put a new thread at the front of a linked list. Later ones replace an array with
 * one that has it at the end. Either way, only the new part is read. */
static void add_new_threads(struct java *java) {
    const struct java_layout *layout = &java->layout;
    if (!layout->thread_list) {
        for (uint64_t thread = peek64(layout->first_thread); add_thread(java, thread);)
            thread = peek64(thread + layout->thread_next);
        return;
    }
    uint64_t list = peek64(layout->thread_list), items = peek64(list + layout->thread_list_items);
    for (uint64_t i = peek32(list + layout->thread_list_length);
         i > 0 && add_thread(java, peek64(items + 8 * (i - 1)));)
        i--;
}

uint64_t java_thread_by_tid(struct java *java, pid_t tid) {
    if (!map_find(&java->by_tid, &tid, sizeof tid)) add_new_threads(java);
    uint64_t thread = (uint64_t)map_find(&java->by_tid, &tid, sizeof tid);
    return java_thread_tid(&java->layout, thread) == tid ? thread : 0;
}

bool java_is_thread(const struct java *java, uint64_t word) {
    return map_find(&java->by_address, &word, sizeof word);
}

uint64_t java_thread_object(const struct java_layout *layout, uint64_t thread) {
    uint64_t field = thread + layout->thread_object;
    return java_object_at(layout, layout->version >= 16 ? peek64(field) : field);
}

uint64_t java_thread_mounted(const struct java_layout *layout, uint64_t thread) {
    uint64_t mounted = layout->thread_mounted
                           ? java_object_at(layout, peek64(thread + layout->thread_mounted))
                           : 0;
    return mounted ?: java_thread_object(layout, thread);
}

pid_t java_object_tid(const struct java_layout *layout, uint64_t object) {
    uint64_t carrier = java_object_field(layout, object, "carrierThread");
    return java_thread_tid(layout, peek64(java_field(layout, carrier ?: object, "eetop")));
}
