/* The calls that a Java thread is in: interpreted, compiled and inlined. */
#pragma once
#include "languages/java/code.h"
#include "languages/reader.h"

struct java_frames {
    const struct java_call *calls[LANGUAGE_MOST_FRAMES]; /* innermost first */
    size_t count;
    bool whole;
    /* Where native code called Java. */
    struct java_entry {
        size_t after; /* so many calls */
        uint64_t fp;
    } entries[32];
    size_t entry_count;
};

/* `thread` is a JavaThread. */
void java_frames_read(const struct java_layout *layout, uint64_t thread,
                      const struct native_thread *native, struct java_frames *frames);
/* The Java frames among the native ones. */
const struct stack *java_frames_weave(const struct java_frames *frames,
                                      const struct native_thread *native);
