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
