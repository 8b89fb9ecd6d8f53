#include "verdict/verdict.h"

#include "base/text.h"
#include "verdict/cases.h"

#include <ctype.h>
#include <string.h>

enum { MOST_DIAGNOSES = 8 };

static bool are_same_trouble(const struct case_made *a, const struct case_made *b) {
    return a->crowd == b->crowd || a->root == b->root;
}

/* How many looks see the trouble, and how many of those explain it in the same way. */
static void count_votes(const struct cases *by_look, size_t looks, const struct case_made *made,
                        size_t *seen, size_t *agreed) {
    *seen = *agreed = 0;
    for (const struct cases *cases = by_look; cases < by_look + looks; cases++) {
        bool sees = false, agrees = false;
        for (const struct case_made *other = cases->all; other < cases->all + cases->count;
             other++) {
            sees |= are_same_trouble(made, other);
            agrees |= are_same_trouble(made, other) &&
                      !strcmp(made->diagnosis.kind, other->diagnosis.kind);
        }
        *seen += sees;
        *agreed += agrees;
    }
}

struct candidate {
    const struct case_made *made;
    size_t agreed, look;
};

static int by_merit(const void *left, const void *right) {
    const struct candidate *a = left, *b = right;
    return DESCENDING(a->agreed, b->agreed)
               ?: DESCENDING(a->made->diagnosis.link_count, b->made->diagnosis.link_count)
               ?: DESCENDING(a->look, b->look) ?: DESCENDING(a->made->weight, b->made->weight);
}

/* Of each trouble that most looks see, adds the account that most agree on. */
static void add_lasting(const struct cases *by_look, size_t looks, struct cases *lasting) {
    struct candidate *candidates = NULL;
    size_t count = 0, seen, agreed;
    for (size_t look = 0; look < looks; look++)
        for (const struct case_made *made = by_look[look].all;
             made < by_look[look].all + by_look[look].count; made++) {
            count_votes(by_look, looks, made, &seen, &agreed);
            if (made->is_faint ? seen == looks : 2 * seen > looks)
                *APPEND(candidates, count) = (struct candidate){made, agreed, look};
        }
    sort(candidates, count, sizeof *candidates, by_merit);
    for (size_t i = 0; i < count; i++) {
        bool is_known = false;
        for (size_t j = 0; j < lasting->count; j++)
            is_known |= are_same_trouble(candidates[i].made, &lasting->all[j]);
        if (!is_known) *APPEND(lasting->all, lasting->count) = *candidates[i].made;
    }
}

static int by_weight(const void *left, const void *right) {
    const struct case_made *a = left, *b = right;
    return DESCENDING(a->weight, b->weight) ?: strcmp(a->diagnosis.text, b->diagnosis.text);
}

bool diagnosis_involves(const struct diagnosis *diagnosis, const struct thread *thread) {
    for (const struct link *link = diagnosis->chain;
         link < diagnosis->chain + diagnosis->link_count; link++)
        for (size_t i = 0; i < link->threads.count; i++)
            if (link->threads.members[i]->tid == thread->tid) return true;
    return false;
}

/* A hog that holds a lock, or a crowd that grows behind a dead server, is told of once: in its
 * chain. */
static void add_unexplained(const struct cases *symptoms, struct cases *cases) {
    size_t chains = cases->count;
    for (const struct case_made *made = symptoms->all; made < symptoms->all + symptoms->count;
         made++) {
        const struct thread *thread =
            made->diagnosis.link_count ? made->diagnosis.chain[0].threads.example : NULL;
        bool is_explained = false;
        for (size_t i = 0; thread && i < chains; i++)
            is_explained |= diagnosis_involves(&cases->all[i].diagnosis, thread);
        if (!is_explained) *APPEND(cases->all, cases->count) = *made;
    }
}

struct verdict verdict_of(struct snapshot *snapshot) {
    const struct looks *looks = looks_take(snapshot);
    struct cases by_look[MOST_LOOKS] = {0}, cases = {0}, symptoms = {0}, limits = {0};
    struct graph graph = {0};
    for (size_t i = 0; i < looks->count; i++) {
        graph = graph_of(looks, looks->all[i]);
        find_chains(&graph, &by_look[i]);
    }
    find_limits(&graph, &limits);
    /* Threads that are kept from running look as if they were stuck, or never waited. */
    bool is_held_back = limits.count && limits.all[0].weight == LIMIT_WEIGHT;
    if (!is_held_back) {
        add_lasting(by_look, looks->count, &cases);
        find_hogs(&graph, &symptoms);
    }
    find_leaks(&graph, &symptoms);
    find_unjoined(&graph, &symptoms);
    add_unexplained(&symptoms, &cases);
    add_unexplained(&limits, &cases);
    sort(cases.all, cases.count, sizeof *cases.all, by_weight);

    struct verdict verdict = {0};
    for (size_t i = 0; i < cases.count && i < MOST_DIAGNOSES; i++)
        *APPEND(verdict.all, verdict.count) = cases.all[i].diagnosis;
    if (verdict.count == 0) *APPEND(verdict.all, verdict.count) = health_of(&graph);
    for (struct diagnosis *each = verdict.all; each < verdict.all + verdict.count; each++)
        each->text = text_format("%c%s", toupper((unsigned char)*each->text), each->text + 1);
    return verdict;
}
