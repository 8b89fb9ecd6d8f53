/* File calls. Each hands off its P, and counts against the bound of its filesystem. */
#include "interpose/file/file.h"

#include "interpose/file/links.h"
#include "interpose/proc/proc.h"
#include "runtime/base/text.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/uio.h>

static struct admission admission_in(unsigned bound, enum lane_kind kind) {
    struct lane *lane = bound_lane(bound, kind);
    return (struct admission){.lane = lane, .sleepiness = &lane->sleepiness};
}

static unsigned bound_of(struct descriptor *d) {
    if (!PEEK(d->bound) && d->device) STORE(d->bound, mounts_bound_of_device(d->device));
    return PEEK(d->bound) ? PEEK(d->bound) : BARROW_BOUND_OTHER_FILES;
}

struct admission file_admission(struct descriptor *d, enum lane_kind lane) {
    return admission_in(bound_of(d), lane);
}

/* What is in the page cache must not wait behind reads of the disk. A short result may only mean
 * that the rest is not there, so the real call follows, and makes up the difference. */
static COLD long read_cached(struct thread *t) {
    const uint64_t *a = arguments_of(t);
    long number = number_of(t);
    if (number != SYS_read && number != SYS_pread64) return -EAGAIN;
    if ((number == SYS_pread64 && (long)a[3] < 0) || sys(SYS_fcntl, a[0], F_GETFL) & O_DIRECT)
        return -EAGAIN;
    struct iovec buffer = {(void *)a[1], a[2]};
    return sys(SYS_preadv2, a[0], &buffer, 1, number == SYS_read ? -1 : (long)a[3], 0, RWF_NOWAIT);
}

static COLD bool is_at_end(struct thread *t, long done) {
    const uint64_t *a = arguments_of(t);
    struct statx about;
    long position =
        number_of(t) == SYS_read ? sys(SYS_lseek, a[0], 0, SEEK_CUR) : (long)a[3] + done;
    return sys(SYS_statx, a[0], "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_SIZE, &about) == 0 &&
           (uint64_t)position == about.stx_size;
}

static COLD long read_rest(struct thread *t, struct admission admission) {
    COPY_ARGUMENTS(a, t);
    uint64_t done = (uint64_t)t->call.progress;
    a[1] += done;
    a[2] -= done;
    a[3] += done;
    long result = call_blocking(t, admission, number_of(t), a);
    return call_is_unfinished(result) ? result : (long)done + MAX(result, 0);
}

static long file_read(struct thread *t, struct descriptor *d) {
    const uint64_t *a = arguments_of(t);
    struct admission admission = file_admission(d, LANE_OPEN_FILE);
    bool is_slow = admission.lane->sleepiness > 0 || !bound_has_room(admission.lane);
    if (call_begins(t) && UNLIKELY(is_slow) && !t->verbatim) {
        long done = read_cached(t);
        if (done >= 0 && ((uint64_t)done == a[2] || is_at_end(t, done))) return done;
        t->call.progress = MAX(done, 0);
        t->call.committed = done > 0;
    }
    if (UNLIKELY(t->call.progress)) return read_rest(t, admission);
    return call_blocking(t, admission, number_of(t), a);
}

long file_transfer(struct thread *t, struct descriptor *d, enum role role) {
    return role == READER
               ? file_read(t, d)
               : call_blocking(t, file_admission(d, LANE_OPEN_FILE), number_of(t), arguments_of(t));
}

long call_file_read(struct thread *t) {
    struct descriptor *d = descriptor_of(t, (int)arguments_of(t)[0]);
    return !d ? -EBADF : PEEK(d->kind) == KIND_FILE ? file_read(t, d) : call_may_wait(t);
}

long call_file(struct thread *t) {
    const struct call_kind *kind = call_kind_of(t);
    const uint64_t *a = arguments_of(t);
    if (!kind->fd)
        return call_blocking(t, admission_in(BARROW_BOUND_OTHER_FILES, kind->lane), number_of(t),
                             a);
    struct descriptor *d = descriptor_of(t, (int)a[kind->fd - 1]);
    if (!d) return -EBADF;
    if (PEEK(d->kind) != KIND_FILE) return call_may_sleep(t);
    return call_blocking(t, file_admission(d, kind->lane), number_of(t), a);
}

struct place {
    char path[PATH_KEPT];
    int directory;
    unsigned bound; /* 0 if the directory is not open */
    bool by_text;   /* so a link may lead elsewhere */
};

static void place_find(struct thread *t, struct place *place) {
    const struct call_kind *kind = call_kind_of(t);
    const uint64_t *a = arguments_of(t);
    uintptr_t path = a[kind->path - 1];
    long length = path ? program_copy_string(place->path, path, PATH_KEPT - 1) : 0;
    place->path[MAX(length, 0)] = '\0';
    place->directory = kind->fd ? (int)a[kind->fd - 1] : AT_FDCWD;
    place->by_text = false;
    if (t->verbatim || t->call.bound) {
        place->bound = t->call.bound ?: BARROW_BOUND_OTHER_FILES;
    } else if (place->path[0] == '/' || place->directory == AT_FDCWD) {
        place->by_text = !PEEK(t->filter);
        place->bound = mounts_bound_of_path(place->path);
    } else {
        struct descriptor *d = descriptor_of(t, place->directory);
        place->bound = d ? bound_of(d) : 0;
    }
}

/* True if that has settled the call. */
static bool place_is_special(struct thread *t, struct place *place, long *result) {
    if (proc_may_hold(place->path) && proc_files_call(t, result)) return true;
    if (place->bound) return false;
    *result = hidden_fd_is(place->directory) ? -EBADF : call_may_sleep(t);
    return true;
}

/* Begins the hand-off and returns 0, or else returns what the call should. */
static long place_enter(struct thread *t, struct place *place, enum lane_kind lane) {
    struct admission admission = admission_in(place->bound, lane);
    if (!handoff_begin(&t->g, admission)) return call_await_turn(t, admission.lane);
    unsigned bound = place->by_text ? links_follow(place->path, place->bound) : place->bound;
    if (LIKELY(bound == place->bound)) return 0;
    handoff_end(&t->g);
    place->bound = t->call.bound = (uint8_t)bound;
    place->by_text = false;
    return place_enter(t, place, lane);
}

long call_path(struct thread *t) {
    struct place place;
    long result;
    place_find(t, &place);
    if (place_is_special(t, &place, &result)) return result;
    if ((result = place_enter(t, &place, place.path[0] ? LANE_PATH : LANE_OPEN_FILE)))
        return result;
    result = call_in_kernel(t, number_of(t), arguments_of(t));
    handoff_end(&t->g);
    return result;
}

long call_chdir(struct thread *t) {
    long result = number_of(t) == SYS_fchdir ? call_file(t) : call_path(t);
    if (result == 0) mounts_directory_changed(number_of(t) == SYS_chroot);
    if (result == 0) proc_follow_directory(t);
    return result;
}

static uint64_t open_flags(struct thread *t) {
    unsigned position = call_kind_of(t)->flags;
    uint64_t flags = position ? arguments_of(t)[position - 1] : O_CREAT | O_WRONLY | O_TRUNC;
    if (number_of(t) == SYS_openat2 && !copy_in(&flags, flags, sizeof flags)) flags = 0;
    return flags;
}

/* Opening a FIFO waits for its other end, which must not queue behind it. Looking costs a second
 * lookup, so it is done only where such opens might fill the bound. */
static bool is_fifo_to_fear(struct thread *t, const struct place *place, uint64_t flags) {
    enum { SMALL_LIMIT = 32 };
    const struct bound *bound = &bounds.all[place->bound];
    uint32_t limit = PEEK(bound->limit);
    if (flags & (O_EXCL | O_NONBLOCK | O_DIRECTORY | O_PATH) || (flags & O_ACCMODE) == O_RDWR ||
        t->verbatim || (limit >= SMALL_LIMIT && PEEK(bound->blocked) * 4 < limit))
        return false;
    struct statx about;
    return sys(SYS_statx, place->directory, arguments_of(t)[call_kind_of(t)->path - 1],
               AT_STATX_DONT_SYNC | AT_NO_AUTOMOUNT, STATX_TYPE, &about) == 0 &&
           S_ISFIFO(about.stx_mode);
}

long call_open(struct thread *t) {
    enum { OPENING_FIFO = 64 };
    const uint64_t *a = arguments_of(t);
    if (t->call.stage == OPENING_FIFO)
        return descriptor_created(t, call_blocking(t, surely_waits(), number_of(t), a));
    struct place place;
    long result;
    place_find(t, &place);
    if (place_is_special(t, &place, &result))
        return place.bound ? result : descriptor_created(t, result);
    uint64_t flags = open_flags(t);
    if ((result = place_enter(t, &place, flags & (O_ACCMODE | O_CREAT) ? LANE_CREATE : LANE_PATH)))
        return result;
    bool is_fifo = is_fifo_to_fear(t, &place, flags);
    result = is_fifo ? 0 : call_in_kernel(t, number_of(t), a);
    handoff_end(&t->g);
    if (is_fifo) {
        t->call.stage = OPENING_FIFO;
        return call_open(t);
    }
    /* Its kind is found when it is first used. A close alone needs only the bound. */
    struct descriptor *d =
        descriptor_known(t, descriptor_opened(t, result, KIND_UNKNOWN, flags & O_NONBLOCK));
    if (d) {
        d->private_in = 0; /* a path such as /dev/fd/3 may name an open file that exists */
        STORE(d->bound, (uint8_t)place.bound);
    }
    return result;
}
