#include "languages/languages.h"

struct languages {
    const struct modules *modules;
};

struct languages *languages_open(const struct modules *modules) {
    struct languages *languages = allocate(1, sizeof *languages);
    languages->modules = modules;
    return languages;
}

const struct stack *languages_read_thread(struct languages *languages, pid_t own_tid,
                                          uint64_t futex, struct view *view,
                                          const struct trace *trace,
                                          struct language_thread *thread) {
    (void)own_tid, (void)futex, (void)view;
    *thread = (struct language_thread){0};
    return symbols_of_trace(languages->modules, trace);
}
