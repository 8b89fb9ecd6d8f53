/* Where this HotSpot keeps things. It exports tables of its own structures for debuggers, even
 * when stripped; only the encodings that they do not describe go by the version. */
#pragma once
#include "stacks/modules.h"

/* 8 can be read too. */
enum { JAVA_OLDEST = 11, JAVA_NEWEST = 25 };

struct java_layout {
    int version;
    bool narrow_references, narrow_classes, compact_headers, coloured_references;
/* What a version lacks is 0. */
#define NEEDS(name, ...) uint64_t name;
#define MAY_HAVE NEEDS
#include "languages/java/layout.def"
#undef NEEDS
#undef MAY_HAVE
};

/* Gives NULL, or why the module cannot be read. */
const char *java_layout_read(const struct modules *modules, const struct module *module,
                             struct java_layout *layout);

/* Reads the next of a stream of HotSpot's compressed numbers. */
uint32_t java_next_number(const struct java_layout *layout, uint64_t *stream);
