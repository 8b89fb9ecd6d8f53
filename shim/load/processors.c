/* The default for GOMAXPROCS, by Go's rule. */
#include "runtime/base/text.h"
#include "shim/load/load.h"

#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

struct numbers {
    long values[2];
    int count;
};

/* "max" and "-1" both come out as no positive number. */
static void add_numbers(const char *line, void *argument) {
    struct numbers *numbers = argument;
    for (char *end; numbers->count < 2; line = end) {
        long value = strtol(line, &end, 10);
        if (end == line) return;
        numbers->values[numbers->count++] = value;
    }
}

static void read_numbers(const char *directory, const char *name, struct numbers *numbers) {
    char path[PATH_MAX + 32];
    if (snprintf(path, sizeof path, "%s/%s", directory, name) > 0)
        text_read_lines(path, add_numbers, numbers);
}

static void limit_by_group(const char *directory, unsigned *limit) {
    struct numbers numbers = {0};
    read_numbers(directory, "cpu.max", &numbers);
    if (!numbers.count) read_numbers(directory, "cpu.cfs_quota_us", &numbers);
    if (numbers.count == 1) read_numbers(directory, "cpu.cfs_period_us", &numbers);
    long quota = numbers.values[0], period = numbers.values[1];
    if (quota > 0 && period > 0) *limit = (unsigned)MIN(*limit, MAX((quota - 1) / period + 1, 2));
}

/* "0::/path", or "4:cpu,cpuacct:/path". Any group above may have a quota too; and in a container
 * the mount may be the group itself, whatever the path says. */
static void limit_by_hierarchy(const char *line, void *limit) {
    const char *controllers = strchr(line, ':'),
               *group = controllers ? strchr(++controllers, ':') : NULL;
    if (!group) return;
    int length = (int)(group - controllers);
    if (length && !memmem(controllers, (size_t)length + 1, "cpu,", 4) &&
        !memmem(controllers, (size_t)length + 1, "cpu:", 4))
        return;
    char directory[PATH_MAX];
    if (snprintf(directory, sizeof directory, "/sys/fs/cgroup/%.*s%s/", length, controllers,
                 group + 1) < 0)
        return;
    for (char *slash; (slash = strrchr(directory + strlen("/sys/fs/cgroup"), '/'));) {
        *slash = '\0';
        limit_by_group(directory, limit);
    }
}

unsigned processors_count(void) {
    cpu_set_t allowed[8];
    unsigned count = sched_getaffinity(0, sizeof allowed, allowed) == 0
                         ? (unsigned)CPU_COUNT_S(sizeof allowed, allowed)
                         : 1;
    if (count > 2) text_read_lines("/proc/self/cgroup", limit_by_hierarchy, &count);
    return count;
}
