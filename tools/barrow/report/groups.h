/* Sorting threads into groups by whatever they have in common. */
#pragma once
#include "report/snapshot.h"

/* Equal texts, stacks and mounts are equal pointers, so they can all be parts. */
struct group_key {
    uintptr_t parts[5];
};
#define PART(value) ((uintptr_t)(value))

struct group {
    const struct thread **members;
    size_t count;
    const struct thread *example; /* the one that has waited longest */
    size_t kernel_threads, queued;
    bool targets_differ, names_differ;
};

void group_add(struct group *group, const struct thread *thread);

struct groups {
    struct group *all; /* largest first */
    size_t count;
};

/* Sets the key, or is false to leave the thread out. */
typedef bool group_by(const struct thread *thread, struct group_key *key);
struct groups groups_of(const struct snapshot *snapshot, group_by *classify);
