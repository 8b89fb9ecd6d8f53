/* What to say when nothing is wrong. */
#include "verdict/cases.h"

#include "base/text.h"
#include "verdict/words.h"

enum { MOST_TOLD = 2, MINOR_SHARE = 10 };

struct diagnosis health_of(const struct graph *graph) {
    const struct looks *looks = graph->looks;
    const struct snapshot *snapshot = graph->snapshot;
    struct diagnosis health = {
        .kind = "healthy", .advice = "", .count = snapshot->count - snapshot->coroutines};
    health.text =
        looks->count > 1
            ? text_format(
                  "Healthy: no thread is stuck, leaking or hogging a CPU. The process uses %s.",
                  words_cpus(looks->cpus))
            : "Healthy, as far as one look can tell: no thread is seen to be stuck.";
    for (const struct node *node = graph->nodes;
         node < graph->nodes + graph->count && health.link_count < MOST_TOLD; node++) {
        if (node->threads.count < LEAST_CROWD ||
            node->threads.count * MINOR_SHARE < snapshot->count)
            break;
        if (node->threads.example->language.is_housekeeper || node->threads.example->is_coroutine)
            continue;
        const char *text = text_format("%s %s", words_who(&node->threads),
                                       words_doing(graph, node, &node->threads));
        link_add(&health, &node->threads, words_heading(graph, &node->threads), NULL);
        if (node_is_idle(node)) health.text = text_format("%s %s.", health.text, text);
    }
    return health;
}
