#pragma once
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define REQUIRE(condition)                                                                         \
    ((condition)                                                                                   \
         ? (void)0                                                                                 \
         : (fprintf(stderr, "%s:%d: wanted %s\n", __FILE__, __LINE__, #condition), abort()))

/* In memory of its exact size, so that the sanitizer sees a read beyond it. The caller frees it. */
static inline char *input_as_text(const uint8_t *data, size_t size) {
    char *text = strndup(size ? (const char *)data : "", size);
    REQUIRE(text);
    return text;
}
