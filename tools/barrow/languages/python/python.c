#include "languages/python/python.h"

#include "base/text.h"
#include "languages/peek.h"
#include "languages/python/objects.h"
#include "languages/python/waits.h"

#include <string.h>

static bool is_named_python(const struct module *module) {
    return text_starts_with(module->name, "python") || text_starts_with(module->name, "libpython");
}

/* The interpreter is in a library of its own, or in the program, which is the first with code. */
static struct module *find_interpreter(const struct modules *modules, uint64_t *runtime) {
    bool is_first = true;
    for (size_t i = 0; i < modules->count; i++) {
        struct module *module = &modules->all[i];
        if (!module->has_code) continue;
        bool is_likely = is_first || is_named_python(module);
        is_first = false;
        if (!is_likely || module_is_off_limits(module) || !module_at(modules, module->start) ||
            !symbols_find(modules, module, "Py_GetVersion"))
            continue;
        *runtime = symbols_find(modules, module, "_PyRuntime");
        return module;
    }
    return NULL;
}

struct python *python_open(struct modules *modules) {
    uint64_t runtime;
    struct module *interpreter = find_interpreter(modules, &runtime);
    if (!interpreter) return NULL;
    struct python *python = allocate(1, sizeof *python);
    python->runtime = runtime;
    python->has_glibc = modules_include_glibc(modules);
    const char *problem = python_layout_find(modules, interpreter, runtime, &python->layout);
    if (!problem && !python->has_glibc && !python->layout.thread.tid)
        problem = "before 3.11, barrow can read Python only with glibc";
    if (problem) {
        reader_refuse("Python", problem);
        return NULL;
    }
    python_objects_begin(&python->layout);
    /* A program that has the interpreter linked into it has frames of its own there too. */
    interpreter->is_runtime = is_named_python(interpreter);
    for (size_t i = 0; i < modules->count; i++)
        modules->all[i].is_runtime |= strstr(modules->all[i].path, "/lib-dynload/") != NULL;
    return python;
}

static bool is_in_loop(const struct native_thread *native, size_t index) {
    const struct stack *part = symbols_of_address(native->modules, native->trace->addresses[index]);
    return !strcmp(part->frames[part->depth - 1]->function, "_PyEval_EvalFrameDefault");
}

/* The index, from `from` on, of the native frame that runs this Python frame; or the depth. */
static size_t native_frame_of(const struct python_frame *frame, const struct native_thread *native,
                              size_t from) {
    const struct trace *trace = native->trace;
    uint64_t height = frame->c_frame - native->view->registers.rsp;
    for (size_t i = from; i < trace->depth; i++)
        if (frame->c_frame ? i + 1 < trace->depth && trace->heights[i] <= height &&
                                 height < trace->heights[i + 1]
                           : is_in_loop(native, i))
            return i;
    return trace->depth;
}

/* Where the native frames run out first, or do not match, no Python frame is lost: the rest come
 * before the frames of libc in which the thread began. */
static size_t before_thread_start(const struct native_thread *native, size_t from) {
    size_t end = native->trace->depth;
    for (; end > from && native->trace->complete && !native->trace->truncated; end--) {
        const struct module *module = module_at(native->modules, native->trace->addresses[end - 1]);
        if (!module_is_system(module) || module->is_runtime) break;
    }
    return end;
}

static const struct stack *weave(const struct python *python, const struct python_frames *frames,
                                 const struct native_thread *native) {
    const struct trace *trace = native->trace;
    struct frame_list list = {0};
    size_t next = 0;
    for (size_t first = 0, last; first < frames->count; first = last + 1) {
        for (last = first;
             python->layout.minor > 9 && !frames->all[last].c_frame && last + 1 < frames->count;)
            last++;
        size_t loop = native_frame_of(&frames->all[last], native, next);
        size_t end = loop < trace->depth ? loop : before_thread_start(native, next);
        reader_add_native(&list, native->modules, trace, next, end);
        next = loop < trace->depth ? loop + 1 : end;
        for (size_t i = first; i <= last; i++)
            *APPEND(list.frames, list.count) = frames->all[i].shown;
    }
    if (frames->whole)
        reader_add_native(&list, native->modules, trace, next, trace->depth);
    else
        *APPEND(list.frames, list.count) = frame_note("<more frames>");
    return stack_kept(&list);
}

const struct stack *python_read_thread(struct python *python, const struct native_thread *native,
                                       struct language_thread *thread) {
    enum { TRIES = 4 };
    static struct python_frames frames;
    const struct python_thread *found = python_thread_by_tid(python, native->own_tid);
    if (!found) return NULL;
    /* A thread that is running may return from a frame while it is being read. */
    for (int tries = 0; tries < TRIES; tries++) {
        python_frames_read(&python->layout, found->state, &frames);
        if (frames.whole || frames.count == LANGUAGE_MOST_FRAMES) break;
        peek_begin(native->modules);
    }
    thread->language = "Python";
    thread->name = python_thread_name(python, found);
    if (native->futex) thread->wait = python_wait_of(python, found, &frames, native);
    return frames.count ? weave(python, &frames, native) : NULL;
}
