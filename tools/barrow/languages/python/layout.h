/* Where CPython keeps things, by version. Each number is an offset in the structure that its group
 * is named for, from that version's headers for x86-64. Those in objects are for a build with the
 * GIL, and python_field adjusts them. */
#pragma once
#include "stacks/modules.h"

struct python_layout {
    int minor; /* of 3.minor */
    bool is_free_threaded;
    struct {
        unsigned interpreters, gil; /* from 3.12 each interpreter points to its GIL */
    } runtime;
    struct {
        unsigned next, threads, modules, gil;
    } interpreter;
    struct {
        unsigned frame; /* 3.11 and 3.12 keep it in the cframe */
        unsigned cframe, pthread, tid;
    } thread;
    struct {
        unsigned frame, previous;
    } cframe; /* on the C stack, one for each call of the interpreter's loop */
    struct {
        unsigned previous, code, globals, instruction, owner, locals, copy;
        unsigned value_stack, block_count, blocks; /* before 3.11 */
    } frame;
    struct {
        unsigned file, name, first_line, lines, instructions, local_count, stack_size, handlers;
        unsigned copies;
    } code;
    unsigned ascii_text, other_text; /* in a str */
    unsigned text_flags_shift;       /* how much higher than usual its flags are */
    unsigned shared_keys;            /* in a class */
    unsigned values;                 /* in an instance's array of attributes */
    unsigned entry_owner;            /* the owner of a frame that only marks a call from C */
};

/* The same in every version. */
enum {
    PYTHON_OBJECT_TYPE = 8,
    PYTHON_OBJECT_SIZE = 16,
    PYTHON_MODULE_DICT = 16,
    PYTHON_THREAD_NEXT = 8,
    PYTHON_GIL_HOLDER = 8,
    PYTHON_GIL_LOCKED = 16,
    PYTHON_GIL_SIZE = 208,
};

/* `runtime` is the address of the module's _PyRuntime. Gives NULL, or why it cannot be read. */
const char *python_layout_find(const struct modules *modules, const struct module *module,
                               uint64_t runtime, struct python_layout *layout);
