/* Who waits for whom, at one look. A node is the threads that wait for one thing, and has at most
 * one edge, to the node in which that thing's holders wait. So following edges ends at a root,
 * which waits for no other thread, or goes round a cycle.
 *
 * This folder finds facts and likelihoods. verdict/ decides which of them are trouble. */
#pragma once
#include "graph/looks.h"
#include "report/groups.h"

struct node {
    struct wait wait;
    struct group threads;  /* its example has the commonest stack */
    size_t stuck, objects; /* how many of them get nowhere; how many addresses they wait on */
    int64_t longest_wait, mean_wait;

    struct node *next;
    struct group holders;  /* those of `next` that this node waits for */
    const char *inference; /* the grounds for the edge, or NULL if it is on record */

    struct node *root; /* itself if it is one; of a cycle, one of its nodes */
    bool in_cycle;
};

struct graph {
    const struct looks *looks;
    const struct snapshot *snapshot;
    struct node *nodes; /* largest first */
    size_t count;
    struct node **node_of; /* by a thread's place in the snapshot */
};

struct graph graph_of(const struct looks *looks, const struct snapshot *snapshot);
struct node *graph_node_of(const struct graph *graph, const struct thread *thread);

/* Whether at least half of its threads get nowhere. */
bool node_is_stuck(const struct node *node);
/* Whether it waits as threads do that have nothing to do. */
bool node_is_idle(const struct node *node);
/* Whether its threads are ready to run, and wait for the Ps that its holders have. */
bool node_lacks_ps(const struct node *node);
/* Makes the longest waiter with the commonest stack the group's example. */
void group_choose_example(struct group *group);
