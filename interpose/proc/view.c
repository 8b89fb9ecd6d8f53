/* A read from the start takes a snapshot, and later ones go on in it, as in the kernel. */
#include "interpose/proc/proc.h"

#include "interpose/fd/fd.h"
#include "runtime/base/pool.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/uio.h>
#include <unistd.h>

enum { BLOCKS = 1 << 10, BLOCK = 1 << 10, LONGEST_FILE = 4 * PAGE, NAME_SIZE = 16 };
enum { DOTS = 2 }; /* a listing begins with . and .. */

/* By descriptor. One has ended once the descriptor's generation has moved on. */
struct view {
    _Atomic bool is_open;
    _Atomic bool is_busy; /* guards what follows `place` */
    uint16_t generation;
    struct proc_place place;
    bool writable;
    long position;
    void *snapshot; /* text, or tids */
    size_t size, length;
};

_Atomic bool proc_views PER_PROCESS;
static struct view *_Atomic blocks[BLOCKS] PER_PROCESS;

static struct view *slot_of(unsigned fd) {
    struct view *block = fd / BLOCK < BLOCKS ? blocks[fd / BLOCK] : NULL;
    return block ? &block[fd % BLOCK] : NULL;
}

static struct view *find(const struct thread *t, unsigned fd) {
    struct view *view = slot_of(fd);
    const struct descriptor *d = view && PEEK(view->is_open) ? descriptor_known(t, fd) : NULL;
    if (d && d->source.generation != view->generation) view->is_open = false;
    return d && view->is_open ? view : NULL;
}

struct proc_place proc_view_of(const struct thread *t, int fd) {
    const struct view *view = find(t, (unsigned)fd);
    return view ? view->place : (struct proc_place){0};
}

static void drop_snapshot(struct view *view) {
    if (view->snapshot) memory_give(view->snapshot, view->size);
    view->snapshot = NULL;
}

void proc_view_open(struct thread *t, int fd, struct proc_place place, bool writable) {
    const struct descriptor *d = descriptor_known(t, descriptor_opened(t, fd, KIND_DEVICE, false));
    if (!d || fd / BLOCK >= BLOCKS) return;
    if (!blocks[fd / BLOCK]) {
        struct view *block = pages_map(BLOCK * sizeof *block), *none = NULL;
        if (block && !atomic_compare_exchange_strong(&blocks[fd / BLOCK], &none, block))
            pages_unmap(block, BLOCK * sizeof *block);
    }
    struct view *view = slot_of((unsigned)fd);
    if (!view) return;
    while (atomic_exchange(&view->is_busy, true)) sys(SYS_sched_yield);
    drop_snapshot(view);
    view->generation = d->source.generation;
    view->place = place;
    view->writable = writable && place.view == VIEW_COMM;
    view->position = 0;
    view->is_open = proc_views = true;
    view->is_busy = false;
}

enum use { USE_NONE, USE_READ, USE_WRITE, USE_SEEK, USE_LIST, USE_STAT, USE_COPY };

static enum use use_of(const struct thread *t) {
    int command = (int)arguments_of(t)[1];
    switch (number_of(t)) {
    case SYS_read:
    case SYS_readv:
    case SYS_pread64:
    case SYS_preadv: return USE_READ;
    case SYS_write:
    case SYS_writev: return USE_WRITE;
    case SYS_lseek: return USE_SEEK;
    case SYS_getdents:
    case SYS_getdents64: return USE_LIST;
    case SYS_fstat: return USE_STAT;
    case SYS_dup:
    case SYS_dup2:
    case SYS_dup3: return USE_COPY;
    case SYS_fcntl: return command == F_DUPFD || command == F_DUPFD_CLOEXEC ? USE_COPY : USE_NONE;
    default: return USE_NONE;
    }
}

bool proc_view_claims(const struct thread *t) {
    enum use use = use_of(t);
    const struct view *view = use ? find(t, (unsigned)arguments_of(t)[0]) : NULL;
    if (!view || use == USE_COPY) return view;
    if (view->place.view == VIEW_TASKS) return use >= USE_SEEK;
    return view->place.view >= VIEW_COMM && use <= USE_SEEK;
}

/* It reads with the program's own call, which is the one that a seccomp filter is sure to allow. */
static long read_real(const struct thread *t, char real[LONGEST_FILE]) {
    long number = t->verbatim ? number_of(t) : SYS_pread64;
    struct iovec all = {real, LONGEST_FILE - 1};
    uint64_t a[6] = {arguments_of(t)[0], (uintptr_t)real, all.iov_len};
    if (number == SYS_readv || number == SYS_preadv) {
        a[1] = (uintptr_t)&all;
        a[2] = 1;
    }
    long length = call_at_once(number, a);
    real[MAX(length, 0)] = '\0';
    return length;
}

static long snapshot_text(const struct thread *t, struct view *view) {
    char real[LONGEST_FILE];
    long length = read_real(t, real);
    if (length < 0) return length;
    if (!view->snapshot && !(view->snapshot = memory_take(view->size = LONGEST_FILE)))
        return -ENOMEM;
    struct text text = {view->snapshot, view->size, 0};
    bool is_alive = proc_text(&text, view->place, real);
    view->length = text.length;
    return is_alive ? 0 : -ESRCH;
}

/* Returns how many buffers the call has, or minus the errno. */
static long buffers_of(const struct thread *t, struct iovec buffers[IOV_MAX]) {
    const uint64_t *a = arguments_of(t);
    long number = number_of(t);
    buffers[0] = (struct iovec){(void *)a[1], a[2]};
    if (number != SYS_readv && number != SYS_preadv && number != SYS_writev) return 1;
    if (a[2] > IOV_MAX) return -EINVAL;
    return copy_in(buffers, a[1], a[2] * sizeof *buffers) ? (long)a[2] : -EFAULT;
}

static long read_view(struct thread *t, struct view *view, const struct iovec *buffers,
                      long count) {
    bool has_offset = number_of(t) == SYS_pread64 || number_of(t) == SYS_preadv;
    long start = has_offset ? (long)arguments_of(t)[3] : view->position;
    long error = start < 0 ? -EINVAL : !start || !view->snapshot ? snapshot_text(t, view) : 0;
    if (error) return error;
    size_t at = (size_t)start;
    for (long i = 0; i < count && at < view->length; i++) {
        size_t length = MIN(buffers[i].iov_len, view->length - at);
        if (!copy_out((uintptr_t)buffers[i].iov_base, (char *)view->snapshot + at, length))
            return -EFAULT;
        at += length;
    }
    if (!has_offset) view->position = (long)at;
    return (long)at - start;
}

/* As in the kernel, each buffer is a name of its own. */
static long write_name(const struct view *view, const struct iovec *buffers, long count) {
    long written = 0;
    for (long i = 0; i < count; i++) {
        char name[NAME_SIZE] = {0};
        if (!buffers[i].iov_len && count > 1) continue;
        if (!copy_in(name, (uintptr_t)buffers[i].iov_base, MIN(buffers[i].iov_len, NAME_SIZE - 1)))
            return -EFAULT;
        if (!thread_name_set(view->place.tid, name, strlen(name))) return -ESRCH;
        written += (long)buffers[i].iov_len;
    }
    return written;
}

static long transfer(struct thread *t, struct view *view) {
    struct iovec buffers[IOV_MAX];
    long count = buffers_of(t, buffers);
    if (count < 0) return count;
    if (use_of(t) == USE_READ) return read_view(t, view, buffers, count);
    return view->writable ? write_name(view, buffers, count) : call_quick(t);
}

static long seek(struct thread *t, struct view *view) {
    const uint64_t *a = arguments_of(t);
    int whence = (int)a[2];
    long position = (long)(a[1] + (whence == SEEK_CUR ? (uint64_t)view->position : 0));
    if (position < 0 || (whence != SEEK_SET && whence != SEEK_CUR)) return -EINVAL;
    if (t->verbatim) sys(SYS_lseek, a[0], 0, SEEK_SET); /* see read_real */
    return view->position = position;
}

static bool add_tid(struct g *g, void *argument) {
    struct view *view = argument;
    if (g->record.tid != runtime.pid) ((int *)view->snapshot)[view->length++] = g->record.tid;
    return view->length == view->size / sizeof(int);
}

static bool snapshot_tids(struct view *view) {
    for (bool is_full = true; is_full;) {
        drop_snapshot(view);
        view->snapshot = memory_take(view->size = (2UL * gs_count() + NAME_SIZE) * sizeof(int));
        if (!view->snapshot) return false;
        view->length = 0;
        is_full = gs_visit(add_tid, view);
    }
    return true;
}

static int tid_at(const struct view *view, long position) {
    return position <= DOTS ? runtime.pid : ((int *)view->snapshot)[position - DOTS - 1];
}

/* The old call's entry has its type last, and so its name one byte earlier. */
static size_t make_entry(const struct thread *t, const struct view *view, struct dirent64 *entry) {
    int tid = tid_at(view, view->position);
    bool is_old = number_of(t) == SYS_getdents;
    *entry =
        (struct dirent64){.d_ino = (ino64_t)tid, .d_off = view->position + 1, .d_type = DT_DIR};
    struct text name = {(char *)entry + offsetof(struct dirent64, d_name) - is_old, NAME_SIZE, 0};
    if (view->position < DOTS)
        text_add(&name, "%s", view->position ? ".." : ".");
    else
        text_add(&name, "%d", tid);
    entry->d_reclen = ROUND_UP(offsetof(struct dirent64, d_name) + name.length + 1, sizeof(long));
    if (is_old) ((char *)entry)[entry->d_reclen - 1] = DT_DIR;
    return entry->d_reclen;
}

static long list_threads(struct thread *t, struct view *view) {
    const uint64_t *a = arguments_of(t);
    if ((view->position <= DOTS || !view->snapshot) && !snapshot_tids(view)) return -ENOMEM;
    size_t used = 0;
    for (; (size_t)view->position <= DOTS + view->length; view->position++) {
        if (tid_in_kernel(tid_at(view, view->position)) < 0) continue;
        struct dirent64 entry;
        size_t size = make_entry(t, view, &entry);
        if (used + size > (uint32_t)a[2]) return used ? (long)used : -EINVAL;
        if (!copy_out(a[1] + used, &entry, size)) return used ? (long)used : -EFAULT;
        used += size;
    }
    return (long)used;
}

static long count_links(struct thread *t) {
    long result = call_quick(t);
    if (result == 0) proc_show_links(t);
    return result;
}

/* The copy has a position of its own. */
static long copy(struct thread *t, const struct view *view) {
    struct view original = {.place = view->place, .writable = view->writable};
    long position = view->position, fd = call_kind_of(t)->handler(t);
    if (fd < 0 || fd == (int)arguments_of(t)[0]) return fd;
    proc_view_open(t, (int)fd, original.place, original.writable);
    struct view *made = find(t, (unsigned)fd);
    if (made) made->position = position;
    return fd;
}

long call_proc_view(struct thread *t) {
    struct view *view = slot_of((unsigned)arguments_of(t)[0]);
    enum use use = use_of(t);
    if (use == USE_COPY) return copy(t, view);
    if (use == USE_STAT) return count_links(t);
    while (atomic_exchange(&view->is_busy, true)) clock_pause(20 * MICROSECOND);
    long result = use == USE_SEEK   ? seek(t, view)
                  : use == USE_LIST ? list_threads(t, view)
                                    : transfer(t, view);
    view->is_busy = false;
    return result;
}
