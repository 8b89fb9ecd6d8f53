#include "target/calls.h"

#include "base/text.h"
#include "target/polled.h"
#include "target/proc.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>

/* Where a call's first arguments say what it works on. */
enum operand { NOTHING, DESCRIPTOR, PATH, PATH_AT, CHILD };

struct meaning {
    enum call_kind kind;
    enum operand operand;
    const char *known_as;
};

#define ON_FILE                                                                                    \
    { CALL_FILE, DESCRIPTOR, NULL }
#define ON_PATH                                                                                    \
    { CALL_FILE, PATH, NULL }
#define ON_PATH_AT(name)                                                                           \
    { CALL_FILE, PATH_AT, name }
#define READS                                                                                      \
    { CALL_READ, DESCRIPTOR, NULL }
#define WRITES                                                                                     \
    { CALL_WRITE, DESCRIPTOR, NULL }
#define ONLY(kind)                                                                                 \
    { kind, NOTHING, NULL }

// clang-format off
static const struct meaning meanings[] = {
    [SYS_read] = READS, [SYS_readv] = READS, [SYS_preadv2] = READS, [SYS_splice] = READS,
    [SYS_recvfrom] = READS, [SYS_recvmsg] = READS, [SYS_recvmmsg] = READS, [SYS_tee] = READS,
    [SYS_accept] = READS, [SYS_accept4] = READS,
    [SYS_write] = WRITES, [SYS_writev] = WRITES, [SYS_pwritev2] = WRITES, [SYS_sendfile] = WRITES,
    [SYS_sendto] = WRITES, [SYS_sendmsg] = WRITES, [SYS_sendmmsg] = WRITES, [SYS_connect] = WRITES,

    [SYS_pread64] = ON_FILE, [SYS_pwrite64] = ON_FILE, [SYS_preadv] = ON_FILE,
    [SYS_pwritev] = ON_FILE, [SYS_fsync] = ON_FILE, [SYS_fdatasync] = ON_FILE,
    [SYS_syncfs] = ON_FILE, [SYS_sync_file_range] = ON_FILE, [SYS_close] = ON_FILE,
    [SYS_fstat] = ON_FILE, [SYS_fstatfs] = ON_FILE, [SYS_ftruncate] = ON_FILE,
    [SYS_fallocate] = ON_FILE, [SYS_getdents64] = ON_FILE, [SYS_lseek] = ON_FILE,
    [SYS_fchmod] = ON_FILE, [SYS_fchown] = ON_FILE, [SYS_fchdir] = ON_FILE,
    [SYS_fgetxattr] = ON_FILE, [SYS_fsetxattr] = ON_FILE, [SYS_readahead] = ON_FILE,
    [SYS_fadvise64] = ON_FILE, [SYS_copy_file_range] = ON_FILE,
    [SYS_sync] = ONLY(CALL_FILE), [SYS_msync] = ONLY(CALL_FILE),

    [SYS_open] = ON_PATH, [SYS_creat] = ON_PATH, [SYS_stat] = ON_PATH, [SYS_lstat] = ON_PATH,
    [SYS_statfs] = ON_PATH, [SYS_access] = ON_PATH, [SYS_rename] = ON_PATH, [SYS_link] = ON_PATH,
    [SYS_unlink] = ON_PATH, [SYS_mkdir] = ON_PATH, [SYS_rmdir] = ON_PATH, [SYS_chdir] = ON_PATH,
    [SYS_chmod] = ON_PATH, [SYS_chown] = ON_PATH, [SYS_lchown] = ON_PATH, [SYS_truncate] = ON_PATH,
    [SYS_readlink] = ON_PATH, [SYS_getxattr] = ON_PATH, [SYS_lgetxattr] = ON_PATH,
    [SYS_setxattr] = ON_PATH, [SYS_listxattr] = ON_PATH, [SYS_execve] = ON_PATH,
    [SYS_openat] = ON_PATH_AT("open"), [SYS_openat2] = ON_PATH_AT("open"),
    [SYS_newfstatat] = ON_PATH_AT("stat"), [SYS_statx] = ON_PATH_AT("statx"),
    [SYS_renameat] = ON_PATH_AT("rename"), [SYS_renameat2] = ON_PATH_AT("rename"),
    [SYS_faccessat] = ON_PATH_AT("access"), [SYS_faccessat2] = ON_PATH_AT("access"),
    [SYS_unlinkat] = ON_PATH_AT("unlink"), [SYS_linkat] = ON_PATH_AT("link"),
    [SYS_mkdirat] = ON_PATH_AT("mkdir"), [SYS_mknodat] = ON_PATH_AT("mknod"),
    [SYS_fchmodat] = ON_PATH_AT("chmod"), [SYS_fchownat] = ON_PATH_AT("chown"),
    [SYS_readlinkat] = ON_PATH_AT("readlink"), [SYS_utimensat] = ON_PATH_AT("utimensat"),

    [SYS_flock] = {CALL_PEER, DESCRIPTOR, NULL}, [SYS_fcntl] = {CALL_PEER, DESCRIPTOR, NULL},
    [SYS_wait4] = {CALL_PEER, CHILD, NULL}, [SYS_waitid] = ONLY(CALL_PEER),
    [SYS_vfork] = ONLY(CALL_PEER), [SYS_semop] = ONLY(CALL_PEER),
    [SYS_semtimedop] = ONLY(CALL_PEER), [SYS_msgrcv] = ONLY(CALL_PEER),
    [SYS_msgsnd] = ONLY(CALL_PEER), [SYS_mq_timedsend] = {CALL_PEER, DESCRIPTOR, NULL},
    [SYS_mq_timedreceive] = {CALL_PEER, DESCRIPTOR, NULL},
    [SYS_ioctl] = {CALL_OTHER, DESCRIPTOR, NULL},
    [SYS_io_uring_enter] = ONLY(CALL_COMPLETION), [SYS_io_getevents] = ONLY(CALL_COMPLETION),
    [SYS_io_pgetevents] = ONLY(CALL_COMPLETION),

    [SYS_futex] = ONLY(CALL_FUTEX),
    [SYS_nanosleep] = ONLY(CALL_SLEEP), [SYS_clock_nanosleep] = ONLY(CALL_SLEEP),
    [SYS_restart_syscall] = ONLY(CALL_SLEEP),
    [SYS_poll] = ONLY(CALL_POLL), [SYS_ppoll] = ONLY(CALL_POLL), [SYS_select] = ONLY(CALL_POLL),
    [SYS_pselect6] = {CALL_POLL, NOTHING, "select"}, [SYS_epoll_wait] = ONLY(CALL_POLL),
    [SYS_epoll_pwait] = ONLY(CALL_POLL), [SYS_epoll_pwait2] = ONLY(CALL_POLL),
    [SYS_pause] = ONLY(CALL_SIGNAL), [SYS_rt_sigsuspend] = {CALL_SIGNAL, NOTHING, "sigsuspend"},
    [SYS_rt_sigtimedwait] = {CALL_SIGNAL, NOTHING, "sigtimedwait"},
};
// clang-format on

static struct meaning meaning_of(long number) {
    return (size_t)number < COUNT_OF(meanings) ? meanings[number] : (struct meaning){0};
}

enum call_kind call_kind_of(long number) { return meaning_of(number).kind; }

const char *call_kernel_name(long number) {
    static const char *const names[] = {
#define SYSTEM_CALL(name) [__NR_##name] = #name,
#include "system_calls.inc"
#undef SYSTEM_CALL
    };
    if (number < 0) return "";
    if ((size_t)number < COUNT_OF(names) && names[number]) return names[number];
    return text_format("syscall %ld", number);
}

const char *call_name(long number) {
    const char *known_as = meaning_of(number).known_as;
    return known_as ? known_as : call_kernel_name(number);
}

/* AT_STATX_DONT_SYNC answers from the kernel's cache, without a word to the filesystem. */
static enum channel channel_at_path(const struct process *process, int descriptor) {
    char link[64];
    struct statx file;
    snprintf(link, sizeof link, "/proc/%d/fd/%d", process->live_tid, descriptor);
    if (statx(AT_FDCWD, link, AT_STATX_DONT_SYNC, STATX_TYPE, &file) != 0) return CHANNEL_NONE;
    return S_ISFIFO(file.stx_mode)  ? CHANNEL_PIPE
           : S_ISCHR(file.stx_mode) ? CHANNEL_DEVICE
                                    : CHANNEL_NONE;
}

/* A Unix socket that waits for room in its server's queue has no peer yet, but the call names one.
 */
static void name_unix_peer(const struct process *process, struct call *call) {
    struct sockaddr_un address = {0};
    int place = call->number == SYS_connect ? 1 : call->number == SYS_sendto ? 4 : 0;
    if (!place || call->socket->protocol != SOCKET_UNIX || call->socket->peer || !call->arg[place])
        return;
    size_t size = (socklen_t)call->arg[place + 1];
    process_read_some(process, call->arg[place], &address,
                      size < sizeof address ? size : sizeof address - 1);
    if (!address.sun_path[0]) address.sun_path[0] = '@';
    struct socket *dialled = allocate(1, sizeof *dialled);
    *dialled = *call->socket;
    dialled->peer = text_clean(address.sun_path);
    dialled->role = SOCKET_DIALLED;
    dialled->connecting = call->number == SYS_connect;
    call->socket = dialled;
}

static void describe_descriptor(struct mounts *mounts, int descriptor, struct call *call) {
    char path[PATH_MAX];
    call->descriptor = descriptor;
    if (mounts->process->core) call->target = text_format("descriptor %d", descriptor);
    if (!proc_descriptor_path(mounts->process->live_tid, descriptor, path, sizeof path)) return;
    if (text_starts_with(path, "socket:[")) {
        uint64_t inode = strtoull(path + strlen("socket:["), NULL, 10);
        call->channel = CHANNEL_SOCKET;
        call->socket = sockets_find(sockets_of(mounts->process), inode);
        if (call->socket) name_unix_peer(mounts->process, call);
        call->target =
            call->socket ? socket_description(call->socket) : text_format("socket %" PRIu64, inode);
        return;
    }
    call->target = text_clean(path);
    if (path[0] != '/') {
        call->channel = text_starts_with(path, "pipe:") ? CHANNEL_PIPE : CHANNEL_EVENTS;
        return;
    }
    bool transfers = call->kind == CALL_READ || call->kind == CALL_WRITE;
    if (transfers || call->kind == CALL_POLL)
        call->channel = channel_at_path(mounts->process, descriptor);
    if (transfers && call->channel == CHANNEL_NONE) call->kind = CALL_FILE;
    if (call->kind == CALL_FILE) call->mount = mount_of_descriptor(mounts, descriptor);
}

/* A poll that includes a listener is the server's own loop. Otherwise a connection tells more than
 * a pipe, which is often there only so that another thread can end the wait. */
static int interest_of(const struct call *call) {
    static const int by_role[] = {
        [SOCKET_OTHER] = 2, [SOCKET_ACCEPTED] = 4, [SOCKET_DIALLED] = 5, [SOCKET_LISTENING] = 7};
    if (!call->socket) return call->channel == CHANNEL_PIPE ? 3 : call->target != NULL;
    bool is_owed = call->socket->role == SOCKET_DIALLED && socket_awaits_answer(call->socket);
    return by_role[call->socket->role] + is_owed;
}

static void describe_polled(struct mounts *mounts, struct call *call) {
    struct polled polled = polled_by(mounts->process, call->number, call->arg);
    const struct call plain = *call;
    if (polled.too_many) call->channel = CHANNEL_EVENTS;
    if (polled.is_sleep) call->channel = CHANNEL_NOTHING_POLLED;
    for (size_t i = 0; i < polled.count && !polled.too_many; i++) {
        struct call each = plain;
        each.for_writing = polled.all[i].for_writing;
        describe_descriptor(mounts, polled.all[i].descriptor, &each);
        if (interest_of(&each) > interest_of(call)) *call = each;
    }
}

static void describe_path(struct mounts *mounts, int at, uint64_t address, struct call *call) {
    char path[PATH_MAX], folder[PATH_MAX] = "";
    pid_t tid = mounts->process->live_tid;
    /* A short read first, so as not to fault in a page that lies beyond the string. */
    size_t length = process_read_some(mounts->process, address, path, 4096 - address % 4096);
    if (!memchr(path, '\0', length))
        length = process_read_some(mounts->process, address, path, sizeof path);
    path[length ? length - 1 : 0] = '\0';
    if (!*path) {
        describe_descriptor(mounts, at, call);
        return;
    }
    if (*path != '/' && at == AT_FDCWD) proc_read_link(tid, "cwd", folder, sizeof folder);
    if (*path != '/' && at != AT_FDCWD) proc_descriptor_path(tid, at, folder, sizeof folder);
    char *whole = formatted("%s%s%s", folder, strlen(folder) > 1 ? "/" : "", path);
    call->target = text_clean(whole);
    if (*whole == '/') call->mount = mount_of_path(mounts, whole);
    free(whole);
}

struct call call_describe(struct mounts *mounts, long number, const uint64_t arg[6]) {
    struct meaning meaning = meaning_of(number);
    struct call call = {
        .number = number, .kind = meaning.kind, .for_writing = meaning.kind == CALL_WRITE};
    memcpy(call.arg, arg, sizeof call.arg);
    int first = (int)arg[0];
    switch (meaning.operand) {
    case NOTHING:
        if (call.kind == CALL_POLL) describe_polled(mounts, &call);
        break;
    case DESCRIPTOR:
        /* close frees the number before it waits, and the number may be another file's by now. */
        if (number != SYS_close) describe_descriptor(mounts, first, &call);
        break;
    case PATH: describe_path(mounts, AT_FDCWD, arg[0], &call); break;
    case PATH_AT: describe_path(mounts, first, arg[1], &call); break;
    case CHILD: call.target = first > 0 ? text_format("child %d", first) : text_clean("any child");
    }
    return call;
}

const char *call_descriptor_target(struct mounts *mounts, int descriptor) {
    struct call call = {0};
    describe_descriptor(mounts, descriptor, &call);
    return call.target;
}
