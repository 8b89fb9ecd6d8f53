/* HotSpot's list of threads. A thread here is the address of a JavaThread, and 0 is none. */
#pragma once
#include "languages/java/layout.h"

struct java {
    struct java_layout layout;
    uint64_t *threads;
    size_t count;
    struct map by_tid, by_address;
    struct map owners; /* the thread that owns each contended monitor that does not say */
};

/* Sees threads that have started since the last call. */
uint64_t java_thread_by_tid(struct java *java, pid_t tid);
/* Takes any word. */
bool java_is_thread(const struct java *java, uint64_t word);
pid_t java_thread_tid(const struct java_layout *layout, uint64_t thread);
/* Its java.lang.Thread; and the virtual thread that it carries, or else the same. */
uint64_t java_thread_object(const struct java_layout *layout, uint64_t thread);
uint64_t java_thread_mounted(const struct java_layout *layout, uint64_t thread);
/* The tid that runs a java.lang.Thread, or 0. */
pid_t java_object_tid(const struct java_layout *layout, uint64_t object);
