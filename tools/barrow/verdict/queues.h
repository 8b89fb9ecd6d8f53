/* Whether threads that wait for other threads are in trouble, whatever they lead to. */
#pragma once
#include "graph/graph.h"

enum queue {
    QUEUE_NONE,
    QUEUE_FAINT, /* many wait, but briefly */
    QUEUE_CLEAR,
};

enum queue queue_at(const struct graph *graph, const struct node *node);
bool node_keeps_clients_waiting(const struct graph *graph, const struct node *node);
