/* A list's outcome as short text, such as "crunch w(wd); !unexpected ]". */
#pragma once
#include "fuzz.h"
#include "shim/foreign/signature.h"

static const char type_letters[VALUE_TYPES + 1] = "vwqfdlFDL"; /* as in enum value_type */

/* The caller frees it. */
static inline char *shape_of(const char *text) {
    char *shape;
    size_t size;
    FILE *out = open_memstream(&shape, &size);
    REQUIRE(out);
    struct signature_list list = {.rest = text};
    for (struct signature s; signature_next(&list, &s);) {
        if (ftell(out)) fputs("; ", out);
        if (s.problem) {
            fprintf(out, "!%s", s.problem);
            if (s.culprit.length) fprintf(out, " %.*s", (int)s.culprit.length, s.culprit.start);
            continue;
        }
        fprintf(out, "%.*s %c(", (int)s.name.length, s.name.start, type_letters[s.result]);
        for (unsigned i = 0; i < s.parameter_count; i++) fputc(type_letters[s.parameters[i]], out);
        fputc(')', out);
    }
    fclose(out);
    return shape;
}

static inline bool has_shape(const char *text, const char *wanted) {
    char *shape = shape_of(text);
    bool same = !strcmp(shape, wanted);
    if (!same) fprintf(stderr, "%s\n  wanted %s\n  got    %s\n", text, wanted, shape);
    free(shape);
    return same;
}
