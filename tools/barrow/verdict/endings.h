/* What is known of the thing at the end of a chain. */
#pragma once
#include "verdict/cases.h"

/* A root of the graph, and the threads that are held up by it. */
struct trouble {
    const struct graph *graph;
    const struct node *root;
    const struct group *threads; /* those of the root that the chain ends in */
    size_t count;                /* the root's threads and all behind them */
    bool has_queue;              /* those behind are in trouble, whatever the root is */
};

struct ending {
    const char *kind; /* NULL if the wait is no trouble in itself */
    const char *text; /* goes on from what the threads wait for: ", which does not answer." */
    const char *advice;
    bool is_faint;
    struct diagnosis beyond; /* only its chain: other processes, and guesses */
};

struct ending ending_at_service(const struct trouble *trouble);
struct ending ending_at_client(const struct trouble *trouble);
struct ending ending_at_pipe(const struct trouble *trouble);
struct ending ending_at_child(const struct trouble *trouble);
struct ending ending_at_file_lock(const struct trouble *trouble);
struct ending ending_at_file(const struct trouble *trouble);
struct ending ending_at_fault(const struct trouble *trouble);
/* For threads that no thread works for, if a peer owes an answer on a socket that none waits on. */
struct ending ending_at_event_loop(const struct trouble *trouble);
/* For a lock or notice that leads to no thread. */
struct ending ending_at_nobody(const struct trouble *trouble);

/* Whether enough is held up to speak of: a crowd, a queue, or most of a small process. */
bool trouble_matters(const struct trouble *trouble);

/* Adds a link for the process and for each that it waits for in turn. Gives them in words:
 * `"collector" (pid 77), which is stopped`. */
const char *follow_process(const struct trouble *trouble, pid_t pid, struct ending *ending);
/* Of those that hold the other end of a pipe or socket, one that is not the process itself; else
 * that; else 0. */
pid_t other_holder_of(const struct process *process, const char *link, bool for_writing);
