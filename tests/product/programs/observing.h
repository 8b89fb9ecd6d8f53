/* What a program can see of the scheduler beneath it. */
#pragma once
#include "barrow.h"
#include "gathering.h"

static inline struct barrow_stats current_stats(void) {
    struct barrow_stats stats;
    barrow_stats(&stats, sizeof stats);
    return stats;
}

/* Differs between kernel threads. gettid cannot tell, since it names the program's thread. */
static inline uintptr_t kernel_thread_identity(void) {
    uintptr_t base;
    __asm__ volatile("rdgsbase %0" : "=r"(base));
    return base;
}

/* The expression makes that many foreign calls. No other thread may be making any. */
#define CHECK_FOREIGN_CALLS(count, ...)                                                            \
    do {                                                                                           \
        uint64_t before_ = current_stats().foreign_calls;                                          \
        __VA_ARGS__;                                                                               \
        CHECK_EQ(current_stats().foreign_calls - before_, count);                                  \
    } while (0)

static inline void *must_open(const char *library, int flags) {
    void *handle = dlopen(library, flags);
    if (!handle) FAIL("%s", dlerror());
    return handle;
}

static inline void *must_find(void *handle, const char *name) {
    void *address = dlsym(handle, name);
    if (!address) FAIL("%s", dlerror());
    return address;
}

/* For programs that take the name of a scene as their first argument. */
struct named_scene {
    const char *name;
    void (*play)(void);
};

static inline int play_scene(const char *name, const struct named_scene *scenes, int count) {
    for (int i = 0; i < count; i++) {
        if (strcmp(name, scenes[i].name) != 0) continue;
        scenes[i].play();
        return passed();
    }
    FAIL("there is no scene %s", name);
}
