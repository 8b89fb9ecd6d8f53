/* What why and dump have to say, as the JSON that they print with --json, and that JSON as text.
 * This folder may use the snapshot and the verdict. The printers need no process, so they also show
 * a document that was saved. They trust nothing in it: a key may be missing or of any type. */
#pragma once
#include "base/output.h"
#include "report/groups.h"

/* Looks at the process again, for up to about two seconds. */
json_object *why_document(struct snapshot *snapshot);
/* Without `all`, it fits one screen. */
void why_print(json_object *document, bool all);

/* With `all`, each thread is a group of its own. */
struct groups dump_groups(const struct snapshot *snapshot, bool all);
json_object *dump_document(const struct snapshot *snapshot, const struct groups *groups);
void dump_print(json_object *document, bool all);
void dump_print_folded(json_object *document);

/* A look never frees its memory, caches what it learns of its one process, and exits if it fails.
 * A command that looks more than once therefore has a child process do each look. */
struct pending_look {
    pid_t child;
    int result; /* a descriptor, which becomes readable when the look is nearly over */
};

/* The child dies with the caller, and gives up after a minute. */
struct pending_look documents_begin(pid_t pid);
/* Waits for the look. Gives an object with the keys "why" and "dump", for the caller to free, or
 * NULL and the reason. */
json_object *documents_finish(struct pending_look look, const char **problem);
