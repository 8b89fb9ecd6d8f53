/* The mapping that gains most pages is being read in. If none gains any, its filesystem may be
 * dead, so one that another process or machine serves is taken. */
#include "target/faults.h"

#include "base/text.h"
#include "target/proc.h"

#include <stdlib.h>
#include <string.h>

#define WINDOW (200 * MILLISECOND)

struct candidate {
    struct faulting_file file;
    int64_t gained, absent; /* in KiB */
};

struct candidates {
    struct candidate **all;
    size_t count;
    struct map by_path;
};

static struct candidate *candidate_for(struct candidates *candidates, const struct mounts *mounts,
                                       const struct mapping *mapping) {
    const struct mount *mount =
        mapping->path[0] == '/' ? mount_of_device(mounts, mapping->device) : NULL;
    if (!mount || !strcmp(mount->type, "tmpfs")) return NULL;
    struct map_entry *entry =
        map_insert(&candidates->by_path, mapping->path, strlen(mapping->path));
    if (!entry->value) {
        struct candidate *candidate = entry->value = allocate(1, sizeof *candidate);
        candidate->file = (struct faulting_file){text_clean(mapping->path), mount, false};
        *APPEND(candidates->all, candidates->count) = candidate;
    }
    return entry->value;
}

static void count_pages(struct candidates *candidates, const struct mounts *mounts, int sign) {
    FILE *maps = proc_stream(mounts->process->live_tid, "smaps");
    struct candidate *candidate = NULL;
    char *line = NULL;
    int64_t size = 0;
    for (size_t room = 0; maps && getline(&line, &room, maps) > 0;) {
        if (line[strspn(line, "0123456789abcdef")] == '-') {
            struct mapping mapping = proc_parse_mapping(line);
            candidate = candidate_for(candidates, mounts, &mapping);
            size = (int64_t)(mapping.end - mapping.start) >> 10;
        } else if (candidate && text_starts_with(line, "Rss:")) {
            int64_t resident = strtoll(line + strlen("Rss:"), NULL, 10);
            candidate->gained += sign * resident;
            candidate->absent += sign > 0 ? size - resident : 0;
        }
    }
    free(line);
    if (maps) fclose(maps);
}

static int by_likelihood(const void *left, const void *right) {
    const struct candidate *a = *(struct candidate *const *)left,
                           *b = *(struct candidate *const *)right;
    return DESCENDING(llabs(a->gained), llabs(b->gained))
               ?: DESCENDING(a->file.mount->served && a->absent, b->file.mount->served && b->absent)
               ?: DESCENDING(a->absent, b->absent);
}

struct faulting_file faulting_file_of(const struct mounts *mounts) {
    static struct faulting_file found;
    static bool is_known;
    if (is_known || mounts->process->core) return found;
    is_known = true;
    struct candidates candidates = {0};
    count_pages(&candidates, mounts, -1);
    sleep_until(monotonic_now() + WINDOW);
    count_pages(&candidates, mounts, +1);
    sort(candidates.all, candidates.count, sizeof(struct candidate *), by_likelihood);
    const struct candidate *best = candidates.count ? candidates.all[0] : NULL;
    if (best && (best->gained || (best->file.mount->served && best->absent))) found = best->file;
    char status[8192];
    proc_read(mounts->process->live_tid, "status", status, sizeof status);
    const char *swap = strstr(status, "\nVmSwap:");
    found.swaps = swap && strtol(swap + strlen("\nVmSwap:"), NULL, 10) > 0;
    return found;
}
