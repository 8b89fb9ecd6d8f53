/* A core file, the kernel's or gcore's, standing in for the process that it was made of. It has the
 * threads' registers and the memory that the process wrote. Code and constants come from the files
 * that were mapped. It has no descriptors, no mounts and no names of kernel threads.
 *
 * The file may hold anything: no count or offset in it is trusted. */
#pragma once
#include "base/map.h"
#include "target/core_memory.h"
#include "target/kernel_thread.h"

struct core_thread {
    pid_t tid;
    uint64_t thread_pointer;
    struct kernel_call call; /* with every register */
};

struct core {
    pid_t pid;
    const char *name;
    int signal; /* that the first thread had been sent, if it is one that dumps core */
    struct core_thread *threads;
    size_t thread_count;
    struct map by_tid;
    struct core_memory *memory;
};

/* The folder under which the mapped files are sought, or NULL for this machine's own. */
extern const char *core_root;
#define CORE_ROOT_FLAG                                                                             \
    { "root", "DIR", "seek a core's program and libraries under DIR", &core_root, 0 }

/* Fails with one line. */
struct core *core_open(const char *path);
/* NULL if there is none. */
const struct core_thread *core_thread_by_tid(const struct core *core, pid_t tid);
/* The id by which the program knew it. gcore gives its own namespace's. */
pid_t core_thread_own_tid(const struct core *core, const struct core_thread *thread);
/* The tid of a thread that was running with that thread pointer, or 0. */
pid_t core_running_tid(const struct core *core, uint64_t thread_pointer);
