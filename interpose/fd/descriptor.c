#include "interpose/fd/fd.h"

#include "interpose/fd/hold.h"
#include "runtime/base/pool.h"

#include <fcntl.h>
#include <linux/major.h>
#include <linux/perf_event.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/stat.h>

enum { SLOTS = 1 << 15, BLOCKS = 1 << 16 };

typedef struct descriptor *_Atomic slot;

static struct {
    struct lock lock; /* for growing, and the pool */
    slot *_Atomic *blocks;
    struct pool pool;
    _Atomic unsigned end; /* no higher number has an entry */
} table PER_PROCESS;

/* Odd, so that it never equals a private_in of zero. */
_Atomic uint32_t descriptor_epoch = 1;

/* Stands in where nothing may be known, or nothing can be remembered. */
static struct descriptor opaque = {.kind = KIND_DEVICE, .source.barred = true};

bool descriptors_start(void) { return (table.blocks = pages_map(BLOCKS * sizeof *table.blocks)); }
void descriptors_stop(void) { pages_unmap((void *)table.blocks, BLOCKS * sizeof *table.blocks); }

static bool has_own_table(const struct thread *t) {
    return t->g.record.locks & BARROW_LOCK_FILE_TABLE;
}

static struct descriptor *entry_find(unsigned fd) {
    if (fd >= ACQUIRE(table.end)) return NULL;
    slot *block = ACQUIRE(table.blocks[fd / SLOTS]);
    return block ? ACQUIRE(block[fd % SLOTS]) : NULL;
}

static struct descriptor *entry_make(unsigned fd) {
    struct descriptor *d = entry_find(fd);
    if (LIKELY(d)) return d;
    lock(&table.lock);
    slot *block = table.blocks[fd / SLOTS];
    if (!block) table.blocks[fd / SLOTS] = block = pages_map_vital(SLOTS * sizeof *block);
    if (block && !(d = block[fd % SLOTS]) && (d = pool_take(&table.pool, sizeof *d))) {
        d->source.fd = (int)fd;
        block[fd % SLOTS] = d;
        if (fd >= table.end) table.end = fd + 1;
    }
    unlock(&table.lock);
    return d;
}

/* The caller holds the source's lock. Any waiters find that the generation has changed. */
static void entry_clear(struct descriptor *d, bool file_ends) {
    netpoll_forget(&d->source, file_ends);
    STORE(d->kind, KIND_UNKNOWN);
    STORE(d->bound, 0);
    d->device = 0;
    STORE(d->private_in, 0);
    STORE(d->has_low_water, false);
    STORE(d->refuses_nowait, false);
    STORE(d->has_had_writer, false);
    STORE(d->wakes_one, false);
    STORE(d->has_unseen_members, false);
    STORE(d->is_local, true);
    STORE(d->drained, 0);
    d->timeouts[READER] = d->timeouts[WRITER] = TIMEOUT_UNKNOWN;
}

int socket_option(int fd, int name) {
    int value = 0;
    sys(SYS_getsockopt, fd, SOL_SOCKET, name, &value, &(socklen_t){sizeof value});
    return value;
}

static bool is_terminal(unsigned major) {
    enum { ACM = 166, USB_SERIAL = 188, LOW_DENSITY_SERIAL = 204, HYPERVISOR = 229 };
    return (major >= PTY_MASTER_MAJOR && major <= TTYAUX_MAJOR) ||
           major - UNIX98_PTY_MASTER_MAJOR < 2 * UNIX98_PTY_MAJOR_COUNT || major == ACM ||
           major == USB_SERIAL || major == LOW_DENSITY_SERIAL || major == HYPERVISOR;
}

/* Its reads never wait, whatever poll says. */
static bool is_counter(int fd) {
    return sys(SYS_ioctl, fd, PERF_EVENT_IOC_ID, &(uint64_t){0}) == 0;
}

/* With a layer such as TLS above it, reads stop at the end of a record. */
static bool is_plain_tcp(int fd) {
    char layer[16];
    socklen_t length = sizeof layer;
    int family = socket_option(fd, SO_DOMAIN);
    return (family == AF_INET || family == AF_INET6) &&
           socket_option(fd, SO_PROTOCOL) == IPPROTO_TCP &&
           sys(SYS_getsockopt, fd, SOL_TCP, TCP_ULP, layer, &length) == 0 && !length;
}

static enum descriptor_kind kind_from(int fd, const struct statx *about) {
    switch (about->stx_mode & S_IFMT) {
    case 0: return is_counter(fd) ? KIND_DEVICE : KIND_EVENT;
    case S_IFIFO: return KIND_PIPE;
    case S_IFCHR: return is_terminal(about->stx_rdev_major) ? KIND_TERMINAL : KIND_DEVICE;
    case S_IFSOCK:
        switch (socket_option(fd, SO_TYPE)) {
        case 0: return KIND_DEVICE;
        case SOCK_STREAM: return is_plain_tcp(fd) ? KIND_TCP : KIND_STREAM;
        default: return KIND_DATAGRAM;
        }
    default: return KIND_FILE;
    }
}

/* AT_STATX_DONT_SYNC keeps a network or FUSE filesystem from asking its server. */
static struct descriptor *examine(int fd) {
    if (fd < 0 || hidden_fd_is(fd)) return NULL;
    struct descriptor *d = entry_find((unsigned)fd);
    uint16_t generation = d ? d->source.generation : 0;
    struct statx about;
    long result = sys(SYS_statx, fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_TYPE, &about);
    if (result == -EBADF) return NULL;
    if (!d && (d = entry_make((unsigned)fd))) generation = d->source.generation;
    if (!d) return &opaque;
    enum descriptor_kind kind = result < 0 ? KIND_DEVICE : kind_from(fd, &about);
    bool has_low_water = kind >= KIND_STREAM && socket_option(fd, SO_RCVLOWAT) > 1;
    bool is_local = kind < KIND_DATAGRAM || socket_option(fd, SO_DOMAIN) == AF_UNIX;
    lock(&d->source.lock);
    if (d->source.generation == generation && d->kind == KIND_UNKNOWN) {
        if (kind == KIND_FILE)
            d->device = (uint64_t)about.stx_dev_major << 32 | about.stx_dev_minor;
        STORE(d->bound, 0); /* what the path suggested gives way to the device */
        STORE(d->is_local, is_local);
        STORE(d->has_unseen_members, kind == KIND_EVENT);
        STORE(d->has_low_water, has_low_water);
        RELEASE(d->kind, kind);
    }
    unlock(&d->source.lock);
    return PEEK(d->kind) ? d : &opaque;
}

struct descriptor *descriptor_known(const struct thread *t, long fd) {
    return has_own_table(t) ? NULL : entry_find((unsigned)fd);
}

struct descriptor *descriptor_of(const struct thread *t, long fd) {
    if (UNLIKELY(descriptors_are_opaque(t))) return hidden_fd_is((int)fd) ? NULL : &opaque;
    struct descriptor *d = entry_find((unsigned)fd);
    return LIKELY(d && ACQUIRE(d->kind)) ? d : examine((int)fd);
}

long descriptor_created(const struct thread *t, long fd) {
    struct descriptor *d = fd < 0 ? NULL : descriptor_known(t, fd);
    if (d) descriptor_misjudged(d);
    return fd;
}

long descriptor_opened(const struct thread *t, long fd, enum descriptor_kind kind,
                       bool nonblocking) {
    struct descriptor *d = fd < 0 || has_own_table(t) ? NULL : entry_make((unsigned)fd);
    if (!d) return fd;
    lock(&d->source.lock);
    entry_clear(d, true);
    STORE(d->nonblocking, nonblocking);
    STORE(d->has_had_writer, kind == KIND_PIPE);
    STORE(d->private_in, PEEK(descriptor_epoch));
    RELEASE(d->kind, kind);
    unlock(&d->source.lock);
    return fd;
}

void descriptor_misjudged(struct descriptor *d) {
    if (d == &opaque) return;
    lock(&d->source.lock);
    if (!d->orphan.open) entry_clear(d, true);
    unlock(&d->source.lock);
}

bool descriptor_leave_to_kernel(struct descriptor *d) {
    if (d == &opaque) return false;
    lock(&d->source.lock);
    bool was_in = netpoll_bar(&d->source);
    unlock(&d->source.lock);
    return was_in;
}

void descriptors_closing(const struct thread *t, unsigned first, unsigned last) {
    if (has_own_table(t)) return;
    for (unsigned fd = first; fd <= last && fd < PEEK(table.end); fd++) {
        struct descriptor *d = entry_find(fd);
        if (!d) continue;
        lock(&d->source.lock);
        bool is_current = d == entry_find(fd), is_held = is_current && d->holders;
        if (is_held && hold_make_orphan(d))
            table.blocks[fd / SLOTS][fd % SLOTS] = NULL;
        else if (is_current)
            entry_clear(d, descriptor_is_private(d));
        unlock(&d->source.lock);
        if (is_held) hold_await_users(d);
    }
}

long descriptor_close(struct thread *t, int fd) {
    descriptors_closing(t, (unsigned)fd, (unsigned)fd);
    struct descriptor *d = descriptor_known(t, fd);
    uint16_t generation = d ? PEEK(d->source.generation) : 0;
    long result = call_in_kernel(t, SYS_close, arguments_of(t));
    /* A call that began meanwhile may have examined the file that has now gone. */
    if (d && PEEK(d->kind) && PEEK(d->source.generation) == generation) descriptor_misjudged(d);
    return result;
}

void descriptor_bury(struct descriptor *d) {
    entry_clear(d, false);
    unlock(&d->source.lock);
    hidden_fd_close(&d->orphan);
    lock(&table.lock);
    pool_give(&table.pool, d);
    unlock(&table.lock);
}

long call_on_terminal(struct thread *t, long number, const uint64_t a[6]) {
    uint64_t open = (SIGNAL_BIT(SIGTTIN) | SIGNAL_BIT(SIGTTOU)) & ~PEEK(t->signals.mask);
    if (t->verbatim) return call_blocking(t, may_wait(t), number, a);
    m_mask(SIG_UNBLOCK, open);
    long result = call_blocking(t, may_wait(t), number, a);
    m_mask(SIG_BLOCK, open & ~PEEK(m_self()->mailbox->open));
    return result;
}
