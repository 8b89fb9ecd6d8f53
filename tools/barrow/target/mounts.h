/* The target's mount table, and which mount a file is on. Any of them may be hung, so nothing here
 * looks inside a filesystem that another process or machine serves. */
#pragma once
#include "base/map.h"
#include "target/process.h"

struct mount {
    long id;
    dev_t device;
    char *path;
    const char *name, *type; /* cleaned */
    bool served;             /* FUSE, NFS and the like */
    bool in_use;             /* a thread was seen blocked on it */
};

struct mounts {
    const struct process *process;
    struct mount *all;
    size_t count;
    struct map by_folder;
};

void mounts_read(struct mounts *mounts, const struct process *process);

/* Each may give NULL. */
struct mount *mount_of_descriptor(const struct mounts *mounts, int descriptor);
struct mount *mount_of_device(const struct mounts *mounts, dev_t device);
/* The second follows symbolic links, and the first does not. */
struct mount *mount_by_prefix(const struct mounts *mounts, const char *path);
struct mount *mount_of_path(struct mounts *mounts, const char *absolute_path);
