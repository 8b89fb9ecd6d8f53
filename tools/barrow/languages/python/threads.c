#include "languages/python/threads.h"

#include "languages/peek.h"
#include "languages/python/frames.h"
#include "languages/python/objects.h"
#include "target/kernel_thread.h"

enum { MOST_INTERPRETERS = 1024 };

static size_t list_interpreters(const struct python *python, uint64_t all[MOST_INTERPRETERS]) {
    size_t count = 0;
    for (uint64_t next = peek64(python->runtime + python->layout.runtime.interpreters);
         next && count < MOST_INTERPRETERS; next = peek64(next + python->layout.interpreter.next))
        all[count++] = next;
    return count;
}

/* Python records no tid before 3.11, and some later releases keep the parent's after fork. */
static pid_t tid_of(const struct python *python, uint64_t state) {
    const struct python_layout *layout = &python->layout;
    return (pid_t)peek32(python->has_glibc
                             ? peek64(state + layout->thread.pthread) + GLIBC_PTHREAD_TID
                             : state + layout->thread.tid);
}

/* A thread has a state in each interpreter that it has entered, and the state of a thread that has
 * yet to start names its creator. The one that counts is in some code. */
static void add_thread(struct python *python, uint64_t interpreter, uint64_t state) {
    const struct python_layout *layout = &python->layout;
    struct python_thread *thread = allocate(1, sizeof *thread);
    *thread = (struct python_thread){state, interpreter, peek64(state + layout->thread.pthread),
                                     tid_of(python, state)};
    *APPEND(python->threads, python->count) = thread;
    map_insert(&python->by_state, &state, sizeof state)->value = thread;
    struct map_entry *entry = map_insert(&python->by_tid, &thread->tid, sizeof thread->tid);
    if (entry->value && !python_innermost_frame(layout, state)) return;
    entry->value = thread;
    map_insert(&python->by_pthread, &thread->pthread, sizeof thread->pthread)->value = thread;
}

static void add_thread_objects(struct python *python, uint64_t interpreter) {
    const struct python_layout *layout = &python->layout;
    uint64_t modules = peek64(interpreter + layout->interpreter.modules);
    uint64_t threading = python_lookup(layout, python_dict_items(layout, modules), "threading");
    uint64_t globals = python_word(threading, PYTHON_MODULE_DICT);
    struct python_items active = python_dict_items(
        layout, python_lookup(layout, python_dict_items(layout, globals), "_active"));
    for (size_t i = 0; i < active.count; i++) {
        uint64_t pthread = python_number(layout, python_key(&active, i));
        if (pthread)
            map_insert(&python->objects, &pthread, sizeof pthread)->value =
                (void *)python_value(&active, i);
    }
}

/* A new thread may be given the state, and the pthread, of one that has ended. */
static bool is_known(const struct python *python, uint64_t state) {
    const struct python_thread *known = python_thread_by_state(python, state);
    return known && known->tid == tid_of(python, state);
}

/* New threads join the front of a list, so only that part is read again. */
static void add_new_threads(struct python *python) {
    uint64_t interpreters[MOST_INTERPRETERS];
    for (size_t i = 0, count = list_interpreters(python, interpreters); i < count; i++) {
        size_t before = python->count;
        for (uint64_t state = peek64(interpreters[i] + python->layout.interpreter.threads);
             state && !is_known(python, state) && python->count < LANGUAGE_MOST_THREADS;
             state = peek64(state + PYTHON_THREAD_NEXT))
            add_thread(python, interpreters[i], state);
        if (python->count > before) add_thread_objects(python, interpreters[i]);
    }
}

const struct python_thread *python_thread_by_tid(struct python *python, pid_t tid) {
    if (!map_find(&python->by_tid, &tid, sizeof tid)) add_new_threads(python);
    const struct python_thread *thread = map_find(&python->by_tid, &tid, sizeof tid);
    /* A thread that C code started has a state only while it is in Python. */
    return thread && peek64(thread->state + python->layout.thread.pthread) == thread->pthread
               ? thread
               : NULL;
}

const struct python_thread *python_thread_by_pthread(const struct python *python,
                                                     uint64_t pthread) {
    return pthread ? map_find(&python->by_pthread, &pthread, sizeof pthread) : NULL;
}

const struct python_thread *python_thread_by_state(const struct python *python, uint64_t state) {
    return map_find(&python->by_state, &state, sizeof state);
}

const char *python_thread_name(const struct python *python, const struct python_thread *thread) {
    const struct python_layout *layout = &python->layout;
    uint64_t object =
        (uint64_t)map_find(&python->objects, &thread->pthread, sizeof thread->pthread);
    const char *name = python_text(layout, python_attribute(layout, object, "_name"));
    return *name ? name : NULL;
}
