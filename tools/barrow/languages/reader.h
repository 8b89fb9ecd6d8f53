/* What the reader of each language is given, and what they share. */
#pragma once
#include "languages/languages.h"

/* A deeper stack is cut, and ends with a note. */
enum { LANGUAGE_MOST_FRAMES = 1024, LANGUAGE_MOST_THREADS = 1 << 21 };

/* One thread, as the kernel and the unwinder see it. */
struct native_thread {
    const struct modules *modules;
    pid_t own_tid;
    uint64_t futex;
    struct view *view;
    const struct trace *trace;
};

/* Adds the frames from `first` up to `end` of a trace. The language's frames stand for the virtual
 * machine's own, so of those only the innermost is kept, which says what the machine is doing. */
void reader_add_native(struct frame_list *list, const struct modules *modules,
                       const struct trace *trace, size_t first, size_t end);
/* Says, once, that only native frames can be shown. */
void reader_refuse(const char *language, const char *why);
