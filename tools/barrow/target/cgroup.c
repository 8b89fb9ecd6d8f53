#include "target/cgroup.h"

#include "base/text.h"
#include "target/proc.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct place {
    const char *mount, *group;
};

/* Lasts until the next call. "" if there is no such file. */
static const char *contents(struct place place, const char *name) {
    static char text[2048];
    char *path = formatted("/sys/fs/cgroup/%s%s/%s", place.mount, place.group, name);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t length = file < 0 ? 0 : read(file, text, sizeof text - 1);
    text[length > 0 ? length : 0] = '\0';
    if (file >= 0) close(file);
    free(path);
    return text;
}

/* 0 for "max". */
static int64_t number_in(struct place place, const char *name) {
    return strtoll(contents(place, name), NULL, 10);
}

static void note_quota(struct cgroup_limits *limits, struct place place, const char *group) {
    char *rest;
    const char *file = "cpu.max";
    int64_t quota = strtoll(contents(place, file), &rest, 10), period = strtoll(rest, NULL, 10);
    if (quota <= 0) {
        quota = number_in(place, file = "cpu.cfs_quota_us");
        period = number_in(place, "cpu.cfs_period_us");
    }
    if (quota <= 0 || period <= 0 || limits->quota_count == MOST_QUOTAS) return;
    const char *stat = contents(place, "cpu.stat");
    long microseconds = proc_labelled_number(stat, "throttled_usec ");
    limits->quotas[limits->quota_count++] = (struct cpu_quota){
        group,
        file,
        (double)quota / (double)period,
        proc_labelled_number(stat, "nr_periods "),
        proc_labelled_number(stat, "nr_throttled "),
        microseconds >= 0 ? microseconds * 1000 : proc_labelled_number(stat, "throttled_time ")};
}

static void note_group(struct cgroup_limits *limits, struct place place) {
    const char *group = text_clean(*place.group ? place.group : "/");
    note_quota(limits, place, group);
    if (!limits->frozen && (number_in(place, "cgroup.freeze") ||
                            text_starts_with(contents(place, "freezer.state"), "F")))
        limits->frozen = group;
    int64_t most = number_in(place, "pids.max");
    if (!limits->out_of_tasks && most > 0 && number_in(place, "pids.current") >= most) {
        limits->out_of_tasks = group;
        limits->most_tasks = most;
    }
    most = number_in(place, "memory.high");
    if (!limits->short_of_memory && most > 0 &&
        number_in(place, "memory.current") > most / 10 * 9) {
        limits->short_of_memory = group;
        limits->most_memory = most;
        limits->memory_stalls = proc_labelled_number(contents(place, "memory.events"), "high ");
    }
}

/* Each line is ID:CONTROLLERS:GROUP. A first-version hierarchy is mounted under its controllers'
 * names. In a container only the group itself may be mounted, and the walk up finds it at the top.
 */
struct cgroup_limits cgroup_limits_of(const struct process *process) {
    struct cgroup_limits limits = {0};
    char text[8192], *rest = text;
    proc_read(process->live_tid, "cgroup", text, sizeof text);
    for (char *line; (line = strsep(&rest, "\n"));) {
        strsep(&line, ":");
        const char *controllers = strsep(&line, ":");
        if (!line || strstr(line, "/..")) continue; /* it is outside our namespace */
        if (!strcmp(line, "/")) *line = '\0';
        for (char *end = line + strlen(line); end; end = strrchr(line, '/')) {
            *end = '\0';
            note_group(&limits, (struct place){controllers, line});
        }
    }
    return limits;
}
