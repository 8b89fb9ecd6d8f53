#include "interpose/file/mounts.h"

#include "runtime/base/pool.h"
#include "runtime/base/text.h"

enum { SLOTS = 1 << 12, MOST_MOUNTS = SLOTS / 2, DEEPEST = 32 };

#define ROOT_HASH 0xcbf29ce484222325

struct mount {
    _Atomic uint64_t hash; /* of the mount point; 0 if the slot is free */
    _Atomic uint64_t device;
    _Atomic uint8_t bound; /* 0 until it is needed */
};

/* The hash of each leading part of a path, and the mount that it is on. */
struct trail {
    unsigned depth;
    struct {
        uint64_t hash;
        struct mount *mount;
    } parts[DEEPEST];
};

/* Readers take no lock. One that meets a refresh charges a single call to the wrong bound. */
static struct {
    struct lock lock;
    struct mount *_Atomic slots;
    unsigned count;
    _Atomic nanos read_at;
    _Atomic bool knows_directory;
    struct trail directory;
} mounts PER_PROCESS;

static struct mount *slot_of(uint64_t hash) {
    for (uint64_t i = hash >> 32;; i++) {
        struct mount *slot = &mounts.slots[i % SLOTS];
        if (!PEEK(slot->hash) || PEEK(slot->hash) == hash) return slot;
    }
}

static void trail_descend(struct trail *trail, const char *name, size_t length) {
    if (++trail->depth >= DEEPEST) return;
    uint64_t hash = trail->parts[trail->depth - 1].hash ^ '/';
    for (size_t i = 0; i < length; i++) hash = (hash * 0x100000001b3) ^ (unsigned char)name[i];
    hash = hash * 0x9e3779b97f4a7c15 | 1;
    struct mount *mount = slot_of(hash);
    trail->parts[trail->depth].hash = hash;
    trail->parts[trail->depth].mount =
        PEEK(mount->hash) ? mount : trail->parts[trail->depth - 1].mount;
}

static void trail_follow(struct trail *trail, const char *path) {
    if (*path == '/') {
        trail->depth = 0;
        trail->parts[0].hash = ROOT_HASH;
        trail->parts[0].mount = slot_of(ROOT_HASH);
    }
    while (*path) {
        size_t length = 0;
        while (path[length] && path[length] != '/') length++;
        if (length == 2 && path[0] == '.' && path[1] == '.')
            trail->depth -= trail->depth > 0;
        else if (length > 1 || (length == 1 && path[0] != '.'))
            trail_descend(trail, path, length);
        path += length + (path[length] == '/');
    }
}

/* "36 35 98:0 /root /mount\040point rw ..." */
static bool parse_line(const char *line, uint64_t *device, char point[PATH_KEPT]) {
    uint64_t major, minor;
    text_skip_fields(&line, 2);
    if (!text_take_number(&line, 10, &major) || !text_skip(&line, ":") ||
        !text_take_number(&line, 10, &minor))
        return false;
    *device = major << 32 | minor;
    text_skip_fields(&line, 2);
    size_t length = 0;
    for (; *line && *line != ' ' && length < PATH_KEPT - 1; length++) {
        bool escaped = line[0] == '\\' && line[1] && line[2] && line[3];
        point[length] =
            escaped ? (char)((line[1] & 3) << 6 | (line[2] & 7) << 3 | (line[3] & 7)) : *line;
        line += escaped ? 4 : 1;
    }
    point[length] = '\0';
    return point[0] == '/';
}

static bool has_slots(void) {
    if (!mounts.slots) mounts.slots = pages_map(SLOTS * sizeof(struct mount));
    return mounts.slots != NULL;
}

static void add_mount(const char *line, void *unused) {
    (void)unused;
    uint64_t device;
    char point[PATH_KEPT];
    struct trail trail;
    if (mounts.count == MOST_MOUNTS || !parse_line(line, &device, point)) return;
    trail_follow(&trail, point);
    if (trail.depth >= DEEPEST) return;
    uint64_t hash = trail.parts[trail.depth].hash;
    struct mount *slot = slot_of(hash);
    mounts.count += !PEEK(slot->hash);
    STORE(slot->device, device);
    STORE(slot->bound, 0);
    STORE(slot->hash, hash);
}

/* A filesystem that was mounted later matters only once calls have begun to block. */
static bool is_stale(void) {
    nanos read_at = ACQUIRE(mounts.read_at);
    return !read_at || (PEEK(bounds.blocked) > 1 && PEEK(clock_coarse) - read_at > SECOND);
}

static void refresh(void) {
    lock(&mounts.lock);
    if (is_stale() && has_slots()) {
        for (unsigned i = 0; i < SLOTS && mounts.count; i++) STORE(mounts.slots[i].hash, 0);
        mounts.count = 0;
        text_read_lines("/proc/thread-self/mountinfo", add_mount, NULL);
        mounts.knows_directory = false;
        RELEASE(mounts.read_at, clock_refresh());
    }
    if (mounts.slots && !atomic_exchange(&mounts.knows_directory, true)) {
        char path[PAGE];
        bool found = sys(SYS_getcwd, path, sizeof path) > 0 && path[0] == '/';
        trail_follow(&mounts.directory, found ? path : "/");
    }
    unlock(&mounts.lock);
}

void mounts_directory_changed(bool root_too) {
    if (root_too) mounts.read_at = 0;
    mounts.knows_directory = false;
}

struct naming {
    uint64_t device;
    char name[PATH_KEPT];
};

static void name_if_first(const char *line, void *argument) {
    struct naming *naming = argument;
    uint64_t device;
    if (!naming->name[0] && (!parse_line(line, &device, naming->name) || device != naming->device))
        naming->name[0] = '\0';
}

uint8_t mounts_bound_of_device(uint64_t device) {
    struct bound *bound = bound_find(device);
    if (LIKELY(bound)) return bound_index(bound);
    struct naming naming = {device, ""};
    text_read_lines("/proc/thread-self/mountinfo", name_if_first, &naming);
    struct text name = {naming.name, sizeof naming.name, 0};
    if (!naming.name[0]) text_add(&name, "device %lu:%lu", device >> 32, device & UINT32_MAX);
    return bound_index(bound_add(device, naming.name));
}

uint8_t mounts_bound_of_path(const char *path) {
    if (UNLIKELY(is_stale() || !PEEK(mounts.knows_directory))) refresh();
    if (!mounts.slots) return BARROW_BOUND_OTHER_FILES;
    struct trail trail;
    if (*path != '/') trail = mounts.directory;
    trail_follow(&trail, path);
    struct mount *mount = trail.parts[MIN(trail.depth, DEEPEST - 1)].mount;
    if (!mount || !PEEK(mount->hash)) return BARROW_BOUND_OTHER_FILES;
    if (!PEEK(mount->bound)) STORE(mount->bound, mounts_bound_of_device(PEEK(mount->device)));
    return PEEK(mount->bound);
}
