/* For this folder's own use. Each look is judged by itself, and gives a few cases. Only a case that
 * most looks make becomes a diagnosis. */
#pragma once
#include "graph/graph.h"
#include "verdict/verdict.h"

/* Fewer threads than this waiting for one thing are no crowd. */
enum { LEAST_CROWD = 4 };

/* A limit that keeps threads from running explains every other symptom. One that the process has
 * filled comes after whatever filled it. */
enum { LIMIT_WEIGHT = 1 << 30, CONSEQUENCE_WEIGHT = 1 };

struct case_made {
    struct diagnosis diagnosis;
    uintptr_t crowd, root; /* cases that agree in either are the same trouble; never 0 */
    size_t weight;         /* orders them; usually the number of threads */
    bool is_faint;         /* a busy server can look so for a moment, so every look must agree */
};

struct cases {
    struct case_made *all;
    size_t count;
};

/* Each adds what it finds. These look at one graph, */
void find_chains(const struct graph *graph, struct cases *cases);
/* and these at all the looks, of which `graph` is the last. */
void find_limits(const struct graph *graph, struct cases *cases);
void find_hogs(const struct graph *graph, struct cases *cases);
void find_leaks(const struct graph *graph, struct cases *cases);
void find_unjoined(const struct graph *graph, struct cases *cases);

struct diagnosis health_of(const struct graph *graph);

struct case_made *case_add(struct cases *cases, const char *kind, size_t count, const char *text,
                           const char *advice);
/* `threads` is NULL where the link is a limit or another process. */
struct link *link_add(struct diagnosis *diagnosis, const struct group *threads, const char *text,
                      const char *target);
