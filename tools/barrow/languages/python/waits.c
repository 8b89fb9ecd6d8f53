/* The threading module builds everything from bare locks, so the frames say what a wait means.
 * Where they say nothing, it is for a lock of the program's, which is found among the objects that
 * the thread has to hand. */
#include "languages/python/waits.h"

#include "base/text.h"
#include "languages/peek.h"
#include "languages/python/objects.h"

#include <string.h>

enum { LOCK_WORD = 16, METHOD_DEFINITION = 16, METHOD_SELF = 24, CELL_CONTENTS = 16 };

struct library_wait {
    const char *file, *function;
    const char *class; /* of `self`, where one name serves several */
    enum language_wait_kind kind;
    const char *what;
    bool has_self;
    const char *owner; /* the attribute of `self` that holds an ident */
};

// clang-format off
static const struct library_wait library_waits[] = {
    {"/threading.py", "wait", "Event", LANGUAGE_WAIT_CONDITION, "threading.Event", true, NULL},
    {"/threading.py", "wait", "Barrier", LANGUAGE_WAIT_RESULT, "threading.Barrier", true, NULL},
    {"/threading.py", "wait", NULL, LANGUAGE_WAIT_CONDITION, "threading.Condition", true, NULL},
    {"/threading.py", "acquire", NULL, LANGUAGE_WAIT_PERMIT, "threading.Semaphore", true, NULL},
    {"/threading.py", "_wait_for_tstate_lock", NULL, LANGUAGE_WAIT_JOIN, "thread", true, "_ident"},
    {"/threading.py", "join", NULL, LANGUAGE_WAIT_JOIN, "thread", true, "_ident"},
    {"/threading.py", "_shutdown", NULL, LANGUAGE_WAIT_JOIN, "the other threads", false, NULL},
    {"/queue.py", "get", NULL, LANGUAGE_WAIT_CONDITION, "queue.Queue", true, NULL},
    {"/queue.py", "put", NULL, LANGUAGE_WAIT_PERMIT, "full queue.Queue", true, NULL},
    {"/queue.py", "join", NULL, LANGUAGE_WAIT_RESULT, "queue.Queue", true, NULL},
    {"/futures/_base.py", "result", NULL, LANGUAGE_WAIT_RESULT, "Future", true, NULL},
    {"/futures/_base.py", "exception", NULL, LANGUAGE_WAIT_RESULT, "Future", true, NULL},
    {"/futures/_base.py", "wait", NULL, LANGUAGE_WAIT_RESULT, "futures", false, NULL},
    {"/futures/_base.py", "as_completed", NULL, LANGUAGE_WAIT_RESULT, "futures", false, NULL},
    {"/futures/thread.py", "_worker", NULL, LANGUAGE_WAIT_WORK, "ThreadPoolExecutor", true, NULL},
    {"/multiprocessing/pool.py", "worker", NULL, LANGUAGE_WAIT_WORK, "ThreadPool", true, NULL},
    {"importlib._bootstrap", "acquire", NULL, LANGUAGE_WAIT_LOCK, "import lock", true, "owner"},
};
// clang-format on

static pid_t tid_of(const struct python_thread *thread) { return thread ? thread->tid : 0; }

static uint64_t self_of(const struct python_layout *layout, const struct python_frame *frame) {
    uint64_t self = python_slot(layout, frame, 0);
    return python_is(self, "cell") ? python_word(self, CELL_CONTENTS) : self;
}

static bool is_bare_lock(uint64_t object) { return python_is(object, "_thread.lock"); }

/* A `with` block keeps the lock's bound __exit__ on the stack; from 3.14, the unbound one and then
 * the lock. */
static uint64_t lock_kept_in(const struct python_layout *layout, const struct python_frame *frame,
                             size_t slot) {
    uint64_t kept = python_slot(layout, frame, slot), lock = 0;
    if (python_is(kept, "method_descriptor"))
        lock = python_slot(layout, frame, slot + 1);
    else if (text_starts_with(python_type_name(kept), "builtin_") &&
             !strcmp(peek_c_string(peek64(python_word(kept, METHOD_DEFINITION))), "__exit__"))
        lock = python_word(kept, METHOD_SELF);
    return is_bare_lock(lock) ? lock : 0;
}

static void note_holder(struct python *python, uint64_t object,
                        const struct python_thread *thread) {
    static const struct python_thread several;
    if (!object) return;
    struct map_entry *entry = map_insert(&python->holders, &object, sizeof object);
    entry->value = (void *)(entry->value && entry->value != thread ? &several : thread);
}

static void note_holdings(struct python *python, const struct python_thread *thread) {
    static struct python_frames frames;
    const struct python_layout *layout = &python->layout;
    python_frames_read(layout, thread->state, &frames);
    /* A thread that waits on a condition has let go of its lock, though it is still in the block.
     */
    uint64_t released = 0;
    for (const struct python_frame *frame = frames.all; frame < frames.all + frames.count;
         frame++) {
        if (python_frame_is(frame, "/threading.py", "wait") && !released)
            released = python_attribute(layout, self_of(layout, frame), "_lock");
        if (python_frame_is(frame, "/futures/thread.py", "run"))
            note_holder(python, python_attribute(layout, self_of(layout, frame), "future"), thread);
        struct python_slots slots = python_slots_of(layout, frame);
        for (size_t slot = slots.stack; slot < slots.blocks_end; slot++) {
            uint64_t lock = lock_kept_in(layout, frame, slot);
            if (lock != released) note_holder(python, lock, thread);
        }
    }
}

/* Neither a Lock nor a Future records a thread, so every thread's frames are searched. The result
 * is kept for long enough that searching takes a small part of the command's time. */
static pid_t holder_of(struct python *python, uint64_t object) {
    int64_t start = monotonic_now();
    if (start > python->holders_expire_at) {
        map_clear(&python->holders);
        for (size_t i = 0; i < python->count; i++)
            if (python_thread_by_state(python, python->threads[i]->state) == python->threads[i])
                note_holdings(python, python->threads[i]);
        python->holders_expire_at = start + 10 * (monotonic_now() - start) + 20 * MILLISECOND;
    }
    return tid_of(map_find(&python->holders, &object, sizeof object));
}

static const struct library_wait *library_wait_in(const struct python_layout *layout,
                                                  const struct python_frame *frame) {
    for (const struct library_wait *wait = library_waits;
         wait < library_waits + COUNT_OF(library_waits); wait++)
        if (python_frame_is(frame, wait->file, wait->function) &&
            (!wait->class || python_is(self_of(layout, frame), wait->class)))
            return wait;
    return NULL;
}

/* Adds the name that the program's innermost function knows the object by, if that is a global or
 * an attribute of `self`. */
static const char *with_name(const struct python_layout *layout, const struct python_frames *frames,
                             const char *what, uint64_t object) {
    static struct map named;
    struct map_entry *entry =
        map_insert(&named, (uint64_t[]){object, (uint64_t)what}, 2 * sizeof object);
    if (entry->value) return entry->value;
    const struct python_frame *frame = frames->all;
    while (frame->shown->system && frame + 1 < frames->all + frames->count) frame++;
    uint64_t self = self_of(layout, frame),
             globals = peek64(frame->address + layout->frame.globals);
    const char *name = python_key_of(layout, python_attributes(layout, self), object);
    if (*name) name = text_format("%s.%s", python_type_name(self), name);
    if (!*name) name = python_key_of(layout, python_dict_items(layout, globals), object);
    return entry->value = (void *)(*name ? text_format("%s %s", what, name) : text_clean(what));
}

/* The outermost of the library's calls is the one that the program made. */
static struct language_wait wait_in_library(struct python *python,
                                            const struct python_frames *frames) {
    const struct python_layout *layout = &python->layout;
    const struct library_wait *found = NULL;
    uint64_t self = 0;
    for (const struct python_frame *frame = frames->all; frame < frames->all + frames->count;
         frame++) {
        const struct library_wait *wait = library_wait_in(layout, frame);
        bool passes_on = python_frame_is(frame, "/threading.py", "wait_for") ||
                         python_frame_is(frame, "/threading.py", "_wait");
        if (!wait && !passes_on) break;
        if (!wait || (found && found->kind == LANGUAGE_WAIT_JOIN)) continue;
        found = wait;
        self = wait->has_self ? self_of(layout, frame) : frame->address;
    }
    if (!found) return (struct language_wait){0};
    struct language_wait wait = {found->kind, with_name(layout, frames, found->what, self), self,
                                 0};
    if (found->owner)
        wait.owner = tid_of(python_thread_by_pthread(
            python, python_number(layout, python_attribute(layout, self, found->owner))));
    else if (!strcmp(found->what, "Future"))
        wait.owner = holder_of(python, self);
    return wait;
}

/* A lock is a pointer to the semaphore that is the futex; or a byte, or a pointer to one. A thread
 * that waits for a byte sleeps on a semaphore of its own, and keeps the byte's address just before
 * that. Gives the place of the lock within the object, or 0. */
static uint64_t awaited_field(uint64_t object, uint64_t futex) {
    enum { LARGEST_OBJECT = 256 };
    uint64_t size = python_instance_size(object), byte = peek64(futex - 8);
    if (size > LARGEST_OBJECT) return 0;
    for (uint64_t field = python_field(object, LOCK_WORD); field < object + size; field += 8)
        if (peek64(field) == futex || field == byte || (byte && peek64(field) == byte))
            return field;
    return 0;
}

static struct language_wait wait_for_object(struct python *python,
                                            const struct python_frames *frames, uint64_t object,
                                            uint64_t futex) {
    const struct python_layout *layout = &python->layout;
    if (text_starts_with(python_type_name(object), "builtin_"))
        object = python_word(object, METHOD_SELF);
    const char *type = python_type_name(object);
    bool is_bare = is_bare_lock(object), is_file = text_starts_with(type, "_io.Buffered");
    if (!strcmp(type, "_queue.SimpleQueue"))
        if (awaited_field(object, futex))
            return (struct language_wait){LANGUAGE_WAIT_CONDITION,
                                          with_name(layout, frames, "queue.SimpleQueue", object),
                                          object, 0};
    if (!is_bare && !is_file && strcmp(type, "_thread.RLock")) return (struct language_wait){0};
    uint64_t field = awaited_field(object, futex);
    if (!field) return (struct language_wait){0};
    const char *what = is_bare   ? "threading.Lock"
                       : is_file ? "lock of a buffered file"
                                 : "threading.RLock";
    /* The other two keep their owner's ident in the next word. */
    pid_t owner = is_bare ? holder_of(python, object)
                          : tid_of(python_thread_by_pthread(python, peek64(field + 8)));
    return (struct language_wait){LANGUAGE_WAIT_LOCK, with_name(layout, frames, what, object),
                                  object, owner};
}

/* The object is among the innermost frame's values, or the C functions under it have saved it. */
static struct language_wait wait_for_lock(struct python *python, const struct python_frames *frames,
                                          const struct native_thread *native) {
    enum { NATIVE_WORDS = 256 };
    const struct python_layout *layout = &python->layout;
    struct language_wait wait = {0};
    for (size_t slot = python_slots_of(layout, frames->all).end; slot-- > 0 && !wait.kind;)
        wait =
            wait_for_object(python, frames, python_slot(layout, frames->all, slot), native->futex);
    const struct barrow_registers *registers = &native->view->registers;
    uint64_t saved[] = {registers->rbx, registers->rbp, registers->r12,
                        registers->r13, registers->r14, registers->r15};
    for (size_t i = 0; i < NATIVE_WORDS && !wait.kind; i++)
        wait = wait_for_object(python, frames, peek64(registers->rsp + 8 * i), native->futex);
    for (size_t i = 0; i < COUNT_OF(saved) && !wait.kind; i++)
        wait = wait_for_object(python, frames, saved[i], native->futex);
    return wait;
}

struct language_wait python_wait_of(struct python *python, const struct python_thread *thread,
                                    const struct python_frames *frames,
                                    const struct native_thread *native) {
    const struct python_layout *layout = &python->layout;
    uint64_t gil = layout->runtime.gil ? python->runtime + layout->runtime.gil
                                       : peek64(thread->interpreter + layout->interpreter.gil);
    if (layout->is_free_threaded) gil += 8; /* past a flag for whether it is in use */
    if (native->futex - gil < PYTHON_GIL_SIZE) {
        uint64_t holder =
            peek32(gil + PYTHON_GIL_LOCKED) == 1 ? peek64(gil + PYTHON_GIL_HOLDER) : 0;
        pid_t owner = holder == thread->state ? 0 : tid_of(python_thread_by_state(python, holder));
        return (struct language_wait){LANGUAGE_WAIT_GIL, text_clean("the GIL"), gil, owner};
    }
    if (frames->count == 0) return (struct language_wait){0};
    struct language_wait wait = wait_in_library(python, frames);
    return wait.kind ? wait : wait_for_lock(python, frames, native);
}
