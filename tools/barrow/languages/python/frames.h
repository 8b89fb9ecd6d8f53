/* The calls that a Python thread is in. */
#pragma once
#include "languages/python/layout.h"
#include "languages/reader.h"

struct python_frame {
    uint64_t address, code;
    int64_t offset; /* of its instruction, in bytes */
    const struct frame *shown;
    /* Set on the outermost of the frames that one call of the interpreter's loop runs: an address
     * in that call's C frame. 3.9 keeps none. */
    uint64_t c_frame;
};

struct python_frames {
    struct python_frame all[LANGUAGE_MOST_FRAMES]; /* innermost first */
    size_t count;
    bool whole;
};

/* `state` is a PyThreadState. */
uint64_t python_innermost_frame(const struct python_layout *layout, uint64_t state);
void python_frames_read(const struct python_layout *layout, uint64_t state,
                        struct python_frames *frames);

/* A frame's slots are its arguments and variables, and then its stack of values. */
struct python_slots {
    size_t stack, end;
    /* Those from `stack` to here are kept for the `with`, `for` and `try` blocks that it is in.
     * Later ones may be left over from earlier instructions. */
    size_t blocks_end;
};

struct python_slots python_slots_of(const struct python_layout *layout,
                                    const struct python_frame *frame);
uint64_t python_slot(const struct python_layout *layout, const struct python_frame *frame,
                     size_t index);
/* Whether it runs that function or method, in the standard library's file of that path. */
bool python_frame_is(const struct python_frame *frame, const char *file, const char *function);
