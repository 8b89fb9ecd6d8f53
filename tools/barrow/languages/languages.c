#include "languages/languages.h"

#include "languages/java/java.h"
#include "languages/peek.h"
#include "languages/python/python.h"

struct languages {
    const struct modules *modules;
    struct java *java;
    struct python *python;
};

const char *language_wait_name(enum language_wait_kind kind) {
    static const char *const names[] = {[LANGUAGE_WAIT_NONE] = "",
                                        [LANGUAGE_WAIT_LOCK] = "lock",
                                        [LANGUAGE_WAIT_GIL] = "gil",
                                        [LANGUAGE_WAIT_JOIN] = "join",
                                        [LANGUAGE_WAIT_PERMIT] = "permit",
                                        [LANGUAGE_WAIT_RESULT] = "result",
                                        [LANGUAGE_WAIT_CONDITION] = "condition",
                                        [LANGUAGE_WAIT_WORK] = "work",
                                        [LANGUAGE_WAIT_SLEEP] = "sleep"};
    return names[kind];
}

struct languages *languages_open(struct modules *modules) {
    struct languages *languages = allocate(1, sizeof *languages);
    peek_begin(modules);
    languages->modules = modules;
    languages->java = java_open(modules);
    languages->python = python_open(modules);
    return languages;
}

const struct stack *languages_read_thread(struct languages *languages, pid_t own_tid,
                                          uint64_t futex, struct view *view,
                                          const struct trace *trace,
                                          struct language_thread *thread) {
    const struct native_thread native = {languages->modules, own_tid, futex, view, trace};
    const struct stack *stack = NULL;
    *thread = (struct language_thread){0};
    peek_begin(languages->modules);
    if (own_tid && languages->python)
        stack = python_read_thread(languages->python, &native, thread);
    if (own_tid && languages->java && !stack)
        stack = java_read_thread(languages->java, &native, thread);
    return stack ?: symbols_of_trace(languages->modules, trace);
}
