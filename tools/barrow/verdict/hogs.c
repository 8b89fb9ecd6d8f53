/* Threads that take a CPU for themselves. */
#include "verdict/cases.h"

#include "base/text.h"
#include "graph/purpose.h"
#include "report/describe.h"
#include "verdict/words.h"

#include <stdlib.h>

#define LEAST_CPUS 0.005

/* A hog is one thread, but matters as much as a small crowd. */
enum { HOG_WEIGHT = 10 };

struct hogs {
    struct group threads;
    double cpus, demand;
    size_t sights, spins;
};

static void count_spins(const struct looks *looks, const struct thread *thread, struct hogs *hogs) {
    for (size_t i = 0; i < looks->count; i++) {
        const struct thread *sight = snapshot_find(looks->all[i], thread->own_tid);
        if (!sight || !sight->stack->depth) continue;
        hogs->sights++;
        hogs->spins += stack_spins(sight->stack);
    }
}

static void add_hogs(const struct graph *graph, struct hogs *hogs, struct cases *cases) {
    size_t count = hogs->threads.count;
    group_choose_example(&hogs->threads);
    const struct thread *thread = hogs->threads.example;
    bool spins = 2 * hogs->spins > hogs->sights;
    const char *text =
        text_format("%s %s %s%s", words_who(graph, &hogs->threads),
                    words_agree(count, "uses", "use"), words_cpus(hogs->cpus), words_where(thread));
    const char *rest = hogs->demand > 1.5 * hogs->cpus
                           ? text_format(", and would use %s if there were more to be had",
                                         words_cpus(hogs->demand))
                           : "";
    struct case_made *made =
        spins ? case_add(
                    cases, "busy_wait", count,
                    text_format("Busy wait: %s%s, spinning or yielding until another thread acts.",
                                text, rest),
                    "Find out why what it waits for does not happen, as with a lost wake-up, and "
                    "make it wait on a condition.")
              : case_add(cases, "hog", count, text_format("CPU hog: %s%s.", text, rest),
                         "If a hog is polling, make it sleep or wait on a condition; if not, "
                         "profile it with perf.");
    link_add(&made->diagnosis, &hogs->threads, words_heading(graph, &hogs->threads), NULL);
    made->weight += (size_t)(HOG_WEIGHT * (hogs->demand < 1 ? hogs->demand : 1));

    size_t delayed = 0;
    for (const struct thread *each = graph->snapshot->threads;
         each < graph->snapshot->threads + graph->snapshot->count; each++)
        delayed += each->state == THREAD_RUNNABLE && !looks_show_hot(graph->looks, each);
    if (delayed >= LEAST_CROWD)
        made->diagnosis.text = text_format("%s %s wait for a P.", made->diagnosis.text,
                                           text_count(delayed, "other thread"));
}

/* Threads that began in one function are one hog, wherever each was caught. */
void find_hogs(const struct graph *graph, struct cases *cases) {
    const struct snapshot *snapshot = graph->snapshot;
    struct hogs **all = NULL;
    size_t count = 0;
    struct map by_origin = {0};
    for (const struct thread *thread = snapshot->threads;
         thread < snapshot->threads + snapshot->count; thread++) {
        const struct conduct *conduct = conduct_of(graph->looks, thread);
        /* A compiler is hot while a virtual machine warms up, which is no trouble. */
        bool compiles =
            thread->language.is_housekeeper && name_has_word(thread->name, "compiler compile");
        if (!looks_show_hot(graph->looks, thread) || compiles) continue;
        struct map_entry *entry =
            map_insert(&by_origin, &(uintptr_t){PART(describe_outermost(conduct->running->stack))},
                       sizeof(uintptr_t));
        if (!entry->value) *APPEND(all, count) = entry->value = allocate(1, sizeof(struct hogs));
        struct hogs *hogs = entry->value;
        group_add(&hogs->threads, conduct->running);
        hogs->cpus += conduct->cpus;
        hogs->demand += conduct->demand;
        count_spins(graph->looks, thread, hogs);
    }
    for (size_t i = 0; i < count; i++)
        if (all[i]->cpus >= LEAST_CPUS) add_hogs(graph, all[i], cases);
    free(all);
}
