/* Frames and stacks, in any language. Equal ones are the same pointer, and last for ever. */
#pragma once
#include "base/base.h"

struct frame {
    const char *function; /* demangled, or "module+0x1234" */
    const char *file;     /* NULL without debug information */
    const char *module;
    int line;
    bool named;  /* whether `function` is a name */
    bool system; /* in libc or the like, or from a system header, as the C++ templates are */
    bool in_barrow;
    bool in_runtime; /* in the native code of a virtual machine */
    bool is_note;    /* it names no function, but says something such as "<signal handler>" */
};

/* Innermost first, with a frame for each inlined call too. A run of barrow's own frames is one
 * frame, named for what the program called. */
struct stack {
    size_t depth;
    const struct frame *const *frames;
};

struct frame_list {
    const struct frame **frames;
    size_t count;
};

/* Its texts must be cleaned ones. */
const struct frame *frame_kept(const struct frame *frame);
const struct frame *frame_note(const char *text);
void frames_add_all(struct frame_list *list, const struct stack *stack);
/* Frees the list. */
const struct stack *stack_kept(struct frame_list *list);
