#include "runtime/base/hidden_fd.h"

#include "runtime/base/lock.h"

#include <fcntl.h>
#include <sys/resource.h>

/* select cannot name a higher number, and a larger table would slow every fork. */
enum { CEILING = 1024, NEAR_CEILING = 16 };

static struct {
    struct lock lock;
    struct list all;
    _Atomic unsigned lowest, highest; /* that any has ever had */
} hidden_fds PER_PROCESS;

static long duplicate_high(int fd) {
    struct rlimit files = {0};
    sys(SYS_prlimit64, 0, RLIMIT_NOFILE, NULL, &files);
    long top = (long)MIN(files.rlim_cur, CEILING) - 1;
    for (long number = top; number > 2; number--) {
        if (number == top - NEAR_CEILING) {
            long above = sys(SYS_fcntl, fd, F_DUPFD_CLOEXEC, number);
            if (above >= 0) return above;
        }
        if (sys(SYS_fcntl, number, F_GETFD) != -EBADF) continue;
        long copy = sys(SYS_fcntl, fd, F_DUPFD_CLOEXEC, number);
        if (copy != -EMFILE) return copy;
    }
    return -EMFILE;
}

static void set_number(struct hidden_fd *hidden, unsigned number) {
    if (!hidden_fds.highest || number < hidden_fds.lowest) hidden_fds.lowest = number;
    if (number > hidden_fds.highest) hidden_fds.highest = number;
    hidden->number = (int)number;
}

long hidden_fd_duplicate(struct hidden_fd *hidden, int fd) {
    lock(&hidden_fds.lock);
    long copy = duplicate_high(fd);
    if (copy >= 0) {
        set_number(hidden, (unsigned)copy);
        hidden->open = true;
        list_append(&hidden_fds.all, &hidden->link);
    }
    unlock(&hidden_fds.lock);
    return MIN(copy, 0);
}

long hidden_fd_adopt(struct hidden_fd *hidden, long fd) {
    if (fd < 0) return fd;
    long result = hidden_fd_duplicate(hidden, (int)fd);
    sys(SYS_close, fd);
    return result;
}

void hidden_fd_close(struct hidden_fd *hidden) {
    lock(&hidden_fds.lock);
    list_remove(&hidden_fds.all, &hidden->link);
    hidden->open = false;
    sys(SYS_close, hidden->number);
    unlock(&hidden_fds.lock);
}

long hidden_fd_call(struct hidden_fd *hidden, long number, long second, long third) {
    hidden->writers++;
    long result = sys(number, hidden->number, second, third);
    hidden->writers--;
    return result;
}

long hidden_fd_write(struct hidden_fd *hidden, const void *bytes, size_t length) {
    return hidden_fd_call(hidden, SYS_write, (long)bytes, (long)length);
}

long hidden_fd_read_start(struct hidden_fd *hidden, void *bytes, size_t length) {
    hidden->writers++;
    long result = sys(SYS_pread64, hidden->number, bytes, length, 0);
    hidden->writers--;
    return result;
}

void hidden_fd_replace(struct hidden_fd *hidden, int fd) {
    hidden->writers++;
    sys(SYS_dup3, fd, hidden->number, O_CLOEXEC);
    hidden->writers--;
    sys(SYS_close, fd);
}

static struct hidden_fd *find_next(unsigned from) {
    struct hidden_fd *next = NULL;
    FOR_EACH (hidden, &hidden_fds.all, struct hidden_fd, link)
        if ((unsigned)hidden->number >= from && (!next || hidden->number < next->number))
            next = hidden;
    return next;
}

long hidden_fd_next(unsigned from) {
    if (from > PEEK(hidden_fds.highest)) return -1;
    lock(&hidden_fds.lock);
    struct hidden_fd *next = find_next(from);
    long number = next ? next->number : -1;
    unlock(&hidden_fds.lock);
    return number;
}

bool hidden_fd_is(int fd) {
    return (unsigned)fd >= PEEK(hidden_fds.lowest) && hidden_fd_next((unsigned)fd) == (unsigned)fd;
}

bool hidden_fd_vacate(int fd) {
    if (!hidden_fd_is(fd)) return true;
    lock(&hidden_fds.lock);
    struct hidden_fd *hidden = find_next((unsigned)fd);
    long copy = 0;
    if (hidden && hidden->number == fd && (copy = duplicate_high(fd)) >= 0) {
        set_number(hidden, (unsigned)copy);
        if (hidden->moved) hidden->moved(hidden, fd);
        while (hidden->writers) sys(SYS_sched_yield);
        sys(SYS_close, fd);
    }
    unlock(&hidden_fds.lock);
    return copy >= 0;
}

void hidden_fds_freeze(void) { lock(&hidden_fds.lock); }
void hidden_fds_thaw(void) { unlock(&hidden_fds.lock); }

void hidden_fds_close_all(void) {
    for (struct hidden_fd *hidden;
         (hidden = OWNER(list_pop(&hidden_fds.all), struct hidden_fd, link));) {
        sys(SYS_close, hidden->number);
        hidden->open = false;
    }
}
