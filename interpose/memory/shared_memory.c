/* A sorted copy of the shared mappings in /proc, which is read again when it is next needed after
 * a change. Most programs never need it. */
#include "interpose/memory/shared_memory.h"

#include "interpose/task/filter.h"
#include "runtime/base/pool.h"
#include "runtime/base/text.h"

enum { MOST_RANGES = 1 << 16 };

static struct {
    struct lock lock;
    _Atomic bool current;
    bool complete;
    size_t count;
    struct address_range *ranges;
} shared PER_PROCESS;

static void add_if_shared(const char *line, void *unused) {
    (void)unused;
    uint64_t start, end;
    if (!text_take_number(&line, 16, &start) || !text_skip(&line, "-") ||
        !text_take_number(&line, 16, &end) || strlen(line) < 5 || line[4] != 's')
        return;
    if (shared.count < MOST_RANGES)
        shared.ranges[shared.count++] = (struct address_range){start, end - start};
    else
        shared.complete = false;
}

static void read_mappings(void) {
    shared.current = true; /* first, so that a change meanwhile is not lost */
    if (!shared.ranges) shared.ranges = pages_map(MOST_RANGES * sizeof *shared.ranges);
    shared.count = 0;
    shared.complete = true;
    if (!shared.ranges || !text_read_lines("/proc/thread-self/maps", add_if_shared, NULL))
        shared.complete = false;
}

static bool overlaps(uintptr_t start, size_t size) {
    size_t low = 0;
    for (size_t high = shared.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (shared.ranges[middle].start + shared.ranges[middle].size <= start)
            low = middle + 1;
        else
            high = middle;
    }
    return low < shared.count && shared.ranges[low].start < start + size;
}

static bool may_read_mappings(void) {
    const struct thread *t = thread_of(m_self()->current);
    return !t || (seccomp_allows(t, SYS_openat) && seccomp_allows(t, SYS_read) &&
                  seccomp_allows(t, SYS_close));
}

bool memory_is_shared(uintptr_t address) {
    lock(&shared.lock);
    bool is_stale = !shared.current, is_unknown = is_stale && !may_read_mappings();
    if (is_stale && !is_unknown) read_mappings();
    bool is_shared = is_unknown || !shared.complete || overlaps(address, 1);
    unlock(&shared.lock);
    return is_shared;
}

void shared_memory_unmapped(uintptr_t start, size_t size) {
    if (!shared.current) return;
    lock(&shared.lock);
    if (overlaps(start, size)) shared.current = false;
    unlock(&shared.lock);
}

void shared_memory_changed(void) { shared.current = false; }
