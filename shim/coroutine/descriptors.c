#include "shim/coroutine/descriptors.h"
#include "shim/coroutine/coroutine.h"
#include "shim/coroutine/redirect.h"
#include <errno.h>
#include <limits.h>
#include <linux/close_range.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

/* A word for each number: its kind, whether anyone has asked for its generation, and that. */
enum { KIND_BITS = 7, FOLLOWED = 8, GENERATION_STEP = 16 };

static _Atomic uint32_t *words;
static _Atomic unsigned words_used;
static pid_t owner;

static void note_owner(void) { owner = getpid(); }

bool yield_fds_start(void) {
    note_owner();
    words = cells_map(YIELD_FD_LIMIT * sizeof *words);
    return words && pthread_atfork(NULL, NULL, note_owner) == 0;
}

static bool has_word(int fd) { return (unsigned)fd < YIELD_FD_LIMIT; }

static uint32_t set_bits(int fd, uint32_t bits) {
    unsigned used = words_used;
    while (used <= (unsigned)fd && !atomic_compare_exchange_weak(&words_used, &used, fd + 1))
        continue;
    return atomic_fetch_or(&words[fd], bits) | bits;
}

/* Not inlined, so that its buffer is off the stack when the caller waits. */
__attribute__((noinline)) static enum yield_fd_kind examine(int fd) {
    struct stat status;
    if (fstat(fd, &status) != 0) return YIELD_FD_UNKNOWN;
    switch (status.st_mode & S_IFMT) {
    case S_IFSOCK: return YIELD_FD_SOCKET;
    case S_IFIFO: return YIELD_FD_PIPE;
    case S_IFCHR: return isatty(fd) ? YIELD_FD_TERMINAL : YIELD_FD_DEVICE;
    case 0: return YIELD_FD_EVENTS;
    default: return YIELD_FD_PLAIN;
    }
}

enum yield_fd_kind yield_fd_kind(int fd) {
    if (!has_word(fd)) return YIELD_FD_PLAIN;
    enum yield_fd_kind kind = words[fd] & KIND_BITS;
    if (kind != YIELD_FD_UNKNOWN) return kind;

    kind = examine(fd);
    if (kind == YIELD_FD_UNKNOWN) return YIELD_FD_PLAIN;
    set_bits(fd, kind);
    return kind;
}

void yield_fd_forget_kind(int fd) {
    if (has_word(fd)) words[fd] &= ~(uint32_t)KIND_BITS;
}

uint32_t yield_fd_generation(int fd) {
    if (!has_word(fd)) return 0;
    uint32_t word = words[fd];
    return (word & FOLLOWED ? word : set_bits(fd, FOLLOWED)) / GENERATION_STEP;
}

/* Comes before the number is free, since another thread may then open it and wait at once. */
static void note_closing(int fd) {
    uint32_t word = has_word(fd) ? words[fd] : 0;
    if (word & KIND_BITS) yield_fd_forget_kind(fd);

    /* A vfork child shares this memory, but closes only its own descriptors. */
    if (!(word & FOLLOWED) || getpid() != owner) return;
    words[fd] = (word / GENERATION_STEP + 1) * GENERATION_STEP;

    struct host *host = host_here();
    if (host) interests_wake_all(&host->waiters, fd);
}

static void note_closing_range(unsigned first, unsigned last) {
    for (unsigned fd = first; fd <= last && fd < words_used; fd++) note_closing((int)fd);
}

static void note_closing_stream(FILE *stream) {
    int error = errno;
    note_closing(fileno_unlocked(stream));
    errno = error;
}

static int replace_close(int fd) {
    note_closing(fd);
    return close(fd);
}

/* Older glibcs lack these, so they are not called by name. */
static int (*real_close_range)(unsigned first, unsigned last, int flags);
static void (*real_closefrom)(int first);

static int replace_close_range(unsigned first, unsigned last, int flags) {
    if (!(flags & ~CLOSE_RANGE_UNSHARE)) note_closing_range(first, last);
    return real_close_range(first, last, flags);
}

static void replace_closefrom(int first) {
    note_closing_range(MAX(first, 0), UINT_MAX);
    real_closefrom(first);
}

static int replace_dup2(int fd, int replaced) {
    int result = dup2(fd, replaced);
    if (result >= 0 && fd != replaced) note_closing(replaced);
    return result;
}

static int replace_dup3(int fd, int replaced, int flags) {
    int result = dup3(fd, replaced, flags);
    if (result >= 0) note_closing(replaced);
    return result;
}

static int replace_fclose(FILE *stream) {
    note_closing_stream(stream);
    return fclose(stream);
}

static int replace_pclose(FILE *stream) {
    note_closing_stream(stream);
    return pclose(stream);
}

static FILE *replace_freopen(const char *path, const char *mode, FILE *stream) {
    note_closing_stream(stream);
    return freopen(path, mode, stream);
}

const struct redirect yield_close_redirects[] = {
    {"close", replace_close, NULL},
    {"close_range", replace_close_range, (void **)&real_close_range},
    {"closefrom", replace_closefrom, (void **)&real_closefrom},
    {"dup2", replace_dup2, NULL},
    {"dup3", replace_dup3, NULL},
    {"fclose", replace_fclose, NULL},
    {"pclose", replace_pclose, NULL},
    {"freopen", replace_freopen, NULL},
    {"freopen64", replace_freopen, NULL},
    {0},
};
