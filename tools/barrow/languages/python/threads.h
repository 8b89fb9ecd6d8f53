/* The threads of every interpreter in the process. */
#pragma once
#include "languages/python/layout.h"

struct python_thread {
    uint64_t state, interpreter; /* its PyThreadState and PyInterpreterState */
    uint64_t pthread;            /* which Python calls its ident */
    pid_t tid;
};

struct python {
    struct python_layout layout;
    uint64_t runtime;
    bool has_glibc;

    struct python_thread **threads;
    size_t count;
    struct map by_tid, by_pthread, by_state;
    struct map objects; /* each pthread's threading.Thread */

    int64_t holders_expire_at;
    struct map holders; /* the thread that is inside `with` of a lock, or works on a future */
};

/* Each may give NULL. The first sees threads that have started since the last call. */
const struct python_thread *python_thread_by_tid(struct python *python, pid_t tid);
const struct python_thread *python_thread_by_pthread(const struct python *python, uint64_t pthread);
const struct python_thread *python_thread_by_state(const struct python *python, uint64_t state);
const char *python_thread_name(const struct python *python, const struct python_thread *thread);
