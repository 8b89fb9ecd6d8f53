/* The parts of a verdict's sentences. */
#pragma once
#include "graph/graph.h"

/* One or the other, to agree with `count`. */
const char *words_agree(size_t count, const char *one, const char *many);
/* `200 threads`, or `"compactor" (thread 4026)` */
const char *words_who(const struct graph *graph, const struct group *group);
/* " in borrow_connection under handle_request", or "" if there is no stack. */
const char *words_where(const struct thread *thread);
/* "mutex ledger", "127.0.0.1:5432": what the node's threads wait for, or NULL. */
const char *words_object(const struct graph *graph, const struct node *node,
                         const struct thread *thread);
/* "have waited up to 41 s in query_database for 127.0.0.1:5432", of some of a node's threads. */
const char *words_doing(const struct graph *graph, const struct node *node,
                        const struct group *group);
/* "8 threads in read, for up to 41 s" */
const char *words_heading(const struct graph *graph, const struct group *group);
/* "93% of a CPU", "3.9 CPUs" */
const char *words_cpus(double cpus);
