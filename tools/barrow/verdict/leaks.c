/* A leak is a group of threads that grows while none of them is used, or a large one that nothing
 * will wake or reuse. The workers of a pool share what they wait on, so that any can be given the
 * next job. Threads that each wait on a thing of their own, or only sleep, belong to objects that
 * were never closed. */
#include "verdict/cases.h"

#include "base/text.h"
#include "graph/purpose.h"
#include "report/describe.h"
#include "target/unjoined.h"
#include "verdict/queues.h"
#include "verdict/words.h"

#include <stdlib.h>

#define LONG_NAP (150 * MILLISECOND)
#define ONE_BURST SECOND

enum {
    LEAST_GROWING = 20,
    LEAST_GROWTH = 2,
    LEAST_ACCUMULATED = 50,
    LEAST_AT_ONCE = 100,
    LEAST_UNJOINED = 20
};

struct history {
    size_t arrived, left, used;
    int64_t oldest, newest, longest_nap;
    bool is_spread; /* they were started over time, and not together */
};

static int by_age(const void *left, const void *right) {
    return DESCENDING(*(const int64_t *)left, *(const int64_t *)right);
}

static struct history history_of(const struct graph *graph, const struct node *node) {
    const struct looks *looks = graph->looks;
    const struct snapshot *first = looks->all[0];
    size_t count = node->threads.count;
    struct history history = {0};
    int64_t *ages = allocate(count, sizeof *ages);
    for (size_t i = 0; i < count; i++) {
        const struct conduct *conduct = conduct_of(looks, node->threads.members[i]);
        history.arrived += conduct->is_new;
        history.used += conduct->moved && !conduct->is_new;
        if (conduct->longest_wait > history.longest_nap)
            history.longest_nap = conduct->longest_wait;
        ages[i] = node->threads.members[i]->age;
    }
    for (const struct thread *thread = first->threads; thread < first->threads + first->count;
         thread++)
        history.left += wait_place(thread) == wait_place(node->threads.example) &&
                        conduct_of(looks, thread)->is_gone;
    sort(ages, count, sizeof *ages, by_age);
    history.oldest = ages[0];
    history.newest = ages[count - 1];
    history.is_spread = ages[count / 10] - ages[count - 1 - count / 10] >= ONE_BURST;
    free(ages);
    return history;
}

static bool could_leak(const struct node *node) {
    switch (node->wait.type) {
    case WAIT_NOTICE:
        return !node->next && (!node->wait.purpose || node->wait.purpose == PURPOSE_WORK);
    case WAIT_PIPE: return !node->wait.for_writing;
    case WAIT_EVENTS:
        return !node->threads.example->language.is_housekeeper &&
               !node->threads.example->is_coroutine;
    case WAIT_SLEEP:
    case WAIT_FOR_EVER: return true;
    default: return false;
    }
}

/* Why nothing will reuse them, or NULL if something may. */
static const char *why_forgotten(const struct node *node, const struct history *history) {
    size_t count = node->threads.count;
    const struct thread *thread = node->threads.example;
    if (count < (history->is_spread ? LEAST_ACCUMULATED : LEAST_AT_ONCE)) return NULL;
    if (node->wait.type == WAIT_FOR_EVER) return "Nothing will wake or reuse them.";
    if (node->wait.type == WAIT_SLEEP)
        return history->longest_nap >= LONG_NAP && count >= LEAST_AT_ONCE
                   ? "They only wake to sleep again, and nothing will reuse or end them."
                   : NULL;
    /* A pool may give each worker a condition of its own, but then it looks like a pool. */
    bool is_pool = stack_has_word(thread->stack, "pool worker workers threadpool tpool idle");
    bool are_pools = thread->language.wait.kind == LANGUAGE_WAIT_WORK;
    if (are_pools && node->objects >= LEAST_GROWING)
        return text_format("They belong to %s that were never shut down.",
                           text_count(node->objects, "separate pool"));
    if (is_pool || node->wait.purpose || 2 * node->objects < count) return NULL;
    return "Each waits on something of its own, so no pool will reuse them.";
}

static void consider(const struct graph *graph, const struct node *node, struct cases *cases) {
    size_t count = node->threads.count;
    const struct thread *thread = node->threads.example;
    struct history history = history_of(graph, node);
    if (history.left > history.arrived / 4 || history.used > count / 10) return;
    /* The standard pools start a thread for each job until they are full, even while others idle.
     */
    bool fills_up = thread->language.wait.kind == LANGUAGE_WAIT_WORK && node->objects < LEAST_CROWD;
    bool grows = history.arrived >= LEAST_GROWTH && !fills_up;
    const char *reason = why_forgotten(node, &history);
    if (!grows && !reason) return;

    const char *crowd = text_format("%s %s", words_who(graph, &node->threads),
                                    words_doing(graph, node, &node->threads));
    const char *text = text_format("Leak: %s.", crowd);
    if (grows)
        text = text_format(
            "%s Their number grows by about %.0f a second, and none ends or is reused.", text,
            (double)(history.arrived - history.left) * SECOND / (double)graph->looks->span);
    else
        text = text_format("%s %s", text, reason);
    if (history.newest >= 0)
        text = text_format("%s The oldest is %s old, and the newest %s.", text,
                           text_duration(history.oldest), text_duration(history.newest));
    if (thread->created_by && *describe_innermost(thread->created_by))
        text = text_format("%s They were created by %s.", text,
                           describe_stack(thread->created_by, 120));
    struct case_made *made = case_add(cases, "leak", count, text,
                                      "Close whatever starts these threads when it is no longer "
                                      "needed, or share one thread or pool among all.");
    link_add(&made->diagnosis, &node->threads, words_heading(graph, &node->threads),
             node->objects == 1 ? describe_target(graph->snapshot, thread) : NULL);
}

void find_leaks(const struct graph *graph, struct cases *cases) {
    for (const struct node *node = graph->nodes;
         node < graph->nodes + graph->count && node->threads.count >= LEAST_GROWING; node++)
        if (could_leak(node) && (node_is_idle(node) || !node_keeps_clients_waiting(graph, node)))
            consider(graph, node, cases);
}

static uint64_t find_in_glibc(const void *context, const char *name) {
    const struct modules *modules = context;
    uint64_t address = 0;
    for (const struct module *module = modules->all;
         module < modules->all + modules->count && !address; module++)
        if (module->has_code && (text_starts_with(module->name, "libc.so") ||
                                 text_starts_with(module->name, "libpthread")))
            address = symbols_find(modules, module_at(modules, module->start), name);
    return address;
}

void find_unjoined(const struct graph *graph, struct cases *cases) {
    const struct snapshot *snapshot = graph->snapshot;
    struct unjoined unjoined =
        unjoined_threads_of(&snapshot->process, find_in_glibc, &snapshot->modules);
    /* A thread that starts many and joins them in order has not forgotten those that finish early.
     */
    for (const struct node *node = graph->nodes; node < graph->nodes + graph->count; node++)
        if (node->wait.type == WAIT_JOIN && node->holders.count && unjoined.start &&
            describe_outermost(node->holders.example->stack) ==
                symbols_of_address(&snapshot->modules, unjoined.start)->frames[0]->function)
            return;
    if (unjoined.count < LEAST_UNJOINED) return;
    const char *text = text_format("%s have exited and were never joined or detached",
                                   text_count(unjoined.count, "thread"));
    const char *function =
        unjoined.start ? symbols_of_address(&snapshot->modules, unjoined.start)->frames[0]->function
                       : NULL;
    double gigabytes = (double)unjoined.bytes / (1 << 30);
    struct case_made *made = case_add(
        cases, "leak", unjoined.count,
        text_format("Leak: %s, so their stacks (%s of address space) stay mapped.%s", text,
                    gigabytes < 1 ? text_format("%.0f MiB", gigabytes * 1024)
                                  : text_format("%.1f GiB", gigabytes),
                    function ? text_format(" They began in %s.", describe_function(function)) : ""),
        "Join each thread, or create it detached.");
    link_add(&made->diagnosis, NULL, text, NULL);
}
