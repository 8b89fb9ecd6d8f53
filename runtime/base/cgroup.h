/* The limits that the process's control groups set, with either version of cgroups. `proc` is
 * "/proc/self", or a test's copy of it. A limit of 0 is none. */
#pragma once
#include "runtime/base/hidden_fd.h"

enum { CGROUP_LONGEST_PATH = 1024, CGROUP_LEVELS = 16 };

/* Where one controller keeps the files of the process's group. Each folder above it, as far as the
 * mount point, is a group whose limits apply too. */
struct cgroup {
    char folder[CGROUP_LONGEST_PATH]; /* empty if it is not mounted where the process can see it */
    size_t mount_length;
    bool unified; /* the second version */
};

void cgroup_find(struct cgroup *group, const char *proc, const char *controller);

/* The lowest pids.max. */
uint64_t cgroup_most_tasks(const struct cgroup *group);

/* A quota that is read again and again. Its files stay open, since each opening borrows the lowest
 * free descriptor, which the program may be about to name. It starts as zeros. */
struct cgroup_quota {
    struct cgroup group;
    uint64_t membership_hash;
    struct hidden_fd membership, quotas[CGROUP_LEVELS], periods[CGROUP_LEVELS];
};

/* The lowest quota, in CPUs, rounded up. It follows the process to another group. */
uint64_t cgroup_quota_cpus(struct cgroup_quota *quota, const char *proc);
void cgroup_quota_close(struct cgroup_quota *quota);
