/* glibc describes its structures to debuggers in constants named _thread_db_*. */
#include "target/unjoined.h"

enum { MOST_THREADS = 1 << 18, DESCRIPTOR_WORDS = 288, DESCRIPTOR_REACH = 64 << 10 };

static uint64_t word_at(const struct process *process, uint64_t address) {
    uint64_t word = 0;
    if (address) process_read_some(process, address, &word, sizeof word);
    return word;
}

/* A description is the field's size in bits, a count and its offset. */
static uint32_t offset_in(const struct process *process, uint64_t description) {
    return description ? (uint32_t)word_at(process, description + sizeof(uint64_t)) : 0;
}

/* No constant describes a stack's start and size, but they are adjacent, and the descriptor itself
 * lies at that stack's top. */
static uint64_t stack_size_of(const struct process *process, uint64_t descriptor) {
    uint64_t words[DESCRIPTOR_WORDS] = {0};
    process_read_some(process, descriptor, words, sizeof words);
    for (size_t i = 0; i + 1 < DESCRIPTOR_WORDS; i++)
        if (words[i] && words[i] < descriptor && words[i + 1] < words[i] &&
            words[i] + words[i + 1] - descriptor < DESCRIPTOR_REACH)
            return words[i + 1];
    return 0;
}

struct unjoined unjoined_threads_of(const struct process *process,
                                    uint64_t (*find)(const void *context, const char *name),
                                    const void *context) {
    struct unjoined unjoined = {0};
    uint32_t links = offset_in(process, find(context, "_thread_db_pthread_list")),
             tid = offset_in(process, find(context, "_thread_db_pthread_tid")),
             start = offset_in(process, find(context, "_thread_db_pthread_start_routine"));
    /* The list moved into the loader's variables in glibc 2.34. */
    uint64_t loader = word_at(process, find(context, "__nptl_rtld_global"));
    uint64_t head =
        loader ? loader + offset_in(process, find(context, "_thread_db_rtld_global__dl_stack_used"))
               : find(context, "stack_used");
    if (!links || !tid || !start || !head) return unjoined;

    size_t lead = 0, steps = 0;
    uint64_t previous = head, link = word_at(process, head);
    /* A thread that is joined meanwhile moves to the list of cached stacks, and its link back shows
     * that. */
    for (; link && link != head && steps++ < MOST_THREADS;
         previous = link, link = word_at(process, link)) {
        if (word_at(process, link + sizeof link) != previous) break;
        uint64_t descriptor = link - links;
        if ((uint32_t)word_at(process, descriptor + tid) != 0) continue;
        unjoined.count++;
        unjoined.bytes += stack_size_of(process, descriptor);
        uint64_t function = word_at(process, descriptor + start);
        if (lead == 0) unjoined.start = function;
        lead += function == unjoined.start ? 1 : (size_t)-1;
    }
    return unjoined;
}
