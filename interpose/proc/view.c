#include "interpose/proc/proc.h"

#include "interpose/fd/fd.h"
#include "runtime/base/pool.h"
#include "runtime/base/text.h"
#include "runtime/core/cpu_time.h"

#include <limits.h>
#include <sys/uio.h>
#include <unistd.h>

enum { MOST_VIEWS = 1 << 20, LONGEST_FILE = 2 * PAGE, NAME_SIZE = 16 };

#define CLOCK_TICK (10 * MILLISECOND)

/* By descriptor. One has ended once the descriptor's generation has moved on. */
struct view {
    _Atomic uint8_t file; /* enum proc_view */
    bool writable;
    bool at_end; /* the text may have grown since, and its new tail would be nonsense */
    uint16_t generation;
    int tid;
    long position;
};

struct view *_Atomic proc_views PER_PROCESS;

void proc_view_open(struct thread *t, int fd, enum proc_view file, int tid, bool writable) {
    if (!proc_views) {
        struct view *views = pages_map(MOST_VIEWS * sizeof *views), *none = NULL;
        if (views && !atomic_compare_exchange_strong(&proc_views, &none, views))
            pages_unmap(views, MOST_VIEWS * sizeof *views);
    }
    const struct descriptor *d = descriptor_known(t, descriptor_opened(t, fd, KIND_DEVICE, false));
    if (d && proc_views && fd < MOST_VIEWS)
        proc_views[fd] = (struct view){.file = file,
                                       .writable = writable && file == VIEW_COMM,
                                       .generation = d->source.generation,
                                       .tid = tid};
}

static bool writes(long number) { return number == SYS_write || number == SYS_writev; }

bool proc_view_claims(const struct thread *t) {
    long number = number_of(t);
    unsigned fd = (unsigned)arguments_of(t)[0];
    if (number != SYS_read && number != SYS_readv && number != SYS_pread64 && number != SYS_lseek &&
        !writes(number))
        return false;
    struct view *view = fd < MOST_VIEWS ? &proc_views[fd] : NULL;
    const struct descriptor *d = view && PEEK(view->file) ? descriptor_known(t, fd) : NULL;
    if (!d) return false;
    if (d->source.generation != view->generation) view->file = VIEW_NONE;
    return view->file;
}

struct facts {
    char name[NAME_SIZE];
    int tid;
    bool runs;
    uint64_t pending, blocked;
    nanos cpu_time;
};

static bool gather(const struct view *view, struct facts *facts) {
    *facts = (struct facts){.tid = view->tid};
    struct thread *t = thread_lock(view->tid);
    if (t) {
        facts->runs =
            t->g.record.state == BARROW_G_RUNNING || t->g.record.state == BARROW_G_RUNNABLE;
        facts->pending = t->signals.pending.set;
        facts->blocked = t->signals.mask;
        if (view->file == VIEW_STAT) facts->cpu_time = cpu_time_of(&t->g);
    }
    if (t) thread_unlock(t);
    return t && thread_name_get(view->tid, facts->name);
}

static void add_string(struct text *text, const char *string) {
    text_add_bytes(text, string, strlen(string));
}

/* The name may hold anything, so the other fields begin after the last parenthesis. */
static void show_stat(struct text *text, const struct facts *facts, const char *real) {
    enum { BEFORE_TIMES = 10, TIMES = 2 };
    const char *fields = real;
    for (const char *c = real; *c; c++)
        if (*c == ')') fields = c;
    text_skip_fields(&fields, 2);
    const char *times = fields;
    text_skip_fields(&times, BEFORE_TIMES);
    text_add(text, "%d (", facts->tid);
    add_string(text, facts->name);
    text_add(text, ") %s %.*s%ld 0 ", facts->runs ? "R" : "S", (int)(times - fields), fields,
             (long)(facts->cpu_time / CLOCK_TICK));
    text_skip_fields(&times, TIMES);
    add_string(text, times);
}

static void add_signals(struct text *text, uint64_t set) {
    for (int shift = 60; shift >= 0; shift -= 4) text_add(text, "%lx", set >> shift & 0xf);
}

static void add_escaped_name(struct text *text, const char *name) {
    for (; *name; name++) {
        if (*name == '\n' || *name == '\\') add_string(text, "\\");
        text_add_bytes(text, *name == '\n' ? "n" : name, 1);
    }
}

static bool copy_label(struct text *text, const char *line, const char *label) {
    if (!text_skip(&line, label)) return false;
    add_string(text, label);
    return true;
}

static void show_status_line(struct text *text, const struct facts *facts, const char *line,
                             size_t length) {
    if (copy_label(text, line, "Name:\t"))
        add_escaped_name(text, facts->name);
    else if (copy_label(text, line, "State:\t"))
        add_string(text, facts->runs ? "R (running)" : "S (sleeping)");
    else if (copy_label(text, line, "Pid:\t") || copy_label(text, line, "NSpid:\t"))
        text_add(text, "%d", facts->tid);
    else if (copy_label(text, line, "SigPnd:\t"))
        add_signals(text, facts->pending);
    else if (copy_label(text, line, "SigBlk:\t"))
        add_signals(text, facts->blocked);
    else
        text_add_bytes(text, line, length);
    add_string(text, "\n");
}

static void show_status(struct text *text, const struct facts *facts, const char *real) {
    for (size_t length; *real; real += length + (real[length] == '\n')) {
        for (length = 0; real[length] && real[length] != '\n';) length++;
        show_status_line(text, facts, real, length);
    }
}

/* It reads with the program's own call, which is the one that a seccomp filter is sure to allow. */
static long read_real(const struct thread *t, char real[LONGEST_FILE]) {
    int fd = (int)arguments_of(t)[0];
    struct iovec all = {real, LONGEST_FILE - 1};
    long length = !t->verbatim || number_of(t) == SYS_pread64
                      ? sys(SYS_pread64, fd, real, all.iov_len)
                  : number_of(t) == SYS_readv ? sys(SYS_readv, fd, &all, 1)
                                              : sys(SYS_read, fd, real, all.iov_len);
    real[MAX(length, 0)] = '\0';
    return length;
}

static long show(const struct thread *t, const struct view *view, struct text *text) {
    char real[LONGEST_FILE];
    struct facts facts;
    long length = read_real(t, real);
    if (length < 0) return length;
    if (!gather(view, &facts)) return -ESRCH;
    if (view->file == VIEW_COMM) {
        add_string(text, facts.name);
        add_string(text, "\n");
    } else if (length) {
        (view->file == VIEW_STAT ? show_stat : show_status)(text, &facts, real);
    }
    return 0;
}

/* Returns how many buffers the call has, or minus the errno. */
static long buffers_of(const struct thread *t, struct iovec buffers[IOV_MAX]) {
    const uint64_t *a = arguments_of(t);
    buffers[0] = (struct iovec){(void *)a[1], a[2]};
    if (number_of(t) != SYS_readv && number_of(t) != SYS_writev) return 1;
    if (a[2] > IOV_MAX) return -EINVAL;
    return copy_in(buffers, a[1], a[2] * sizeof *buffers) ? (long)a[2] : -EFAULT;
}

static long read_view(struct thread *t, struct view *view, const struct iovec *buffers,
                      long count) {
    bool has_offset = number_of(t) == SYS_pread64;
    long start = has_offset ? (long)arguments_of(t)[3] : view->position;
    if (start < 0) return -EINVAL;
    if (view->at_end && !has_offset) return 0;
    char shown[LONGEST_FILE];
    struct text text = TEXT_IN(shown);
    long error = show(t, view, &text);
    if (error) return error;
    size_t at = (size_t)start;
    for (long i = 0; i < count && at < text.length; i++) {
        size_t length = MIN(buffers[i].iov_len, text.length - at);
        if (!copy_out((uintptr_t)buffers[i].iov_base, shown + at, length)) return -EFAULT;
        at += length;
    }
    if (!has_offset) {
        view->position = (long)at;
        view->at_end = at >= text.length;
    }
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
        if (!thread_name_set(view->tid, name, strlen(name))) return -ESRCH;
        written += (long)buffers[i].iov_len;
    }
    return written;
}

static long seek(struct thread *t, struct view *view) {
    const uint64_t *a = arguments_of(t);
    int whence = (int)a[2];
    long position = (long)(a[1] + (whence == SEEK_CUR ? (uint64_t)view->position : 0));
    if (position < 0 || (whence != SEEK_SET && whence != SEEK_CUR)) return -EINVAL;
    if (position != view->position) view->at_end = false;
    if (t->verbatim) sys(SYS_lseek, a[0], 0, SEEK_SET); /* see read_real */
    return view->position = position;
}

long call_proc_view(struct thread *t) {
    struct view *view = &proc_views[(unsigned)arguments_of(t)[0]];
    if (number_of(t) == SYS_lseek) return seek(t, view);
    struct iovec buffers[IOV_MAX];
    long count = buffers_of(t, buffers);
    if (count < 0) return count;
    if (!writes(number_of(t))) return read_view(t, view, buffers, count);
    return view->writable ? write_name(view, buffers, count) : call_quick(t);
}
