#include "runtime/base/log.h"

#include "runtime/base/hidden_fd.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

static struct hidden_fd file PER_PROCESS;
static struct {
    const char *path;
    struct stat root;
} rotation PER_PROCESS;

static long open_to_append(const char *path) {
    return sys(SYS_openat, AT_FDCWD, path,
               O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NOCTTY | O_NONBLOCK, 0666);
}

long log_open(const char *path) {
    rotation.path = path;
    if (sandbox_allows(SYS_newfstatat)) sys(SYS_newfstatat, AT_FDCWD, "/", &rotation.root);
    return hidden_fd_adopt(&file, open_to_append(path));
}

static bool leads_to(const char *path, const struct stat *known) {
    struct stat found = {0};
    return sys(SYS_newfstatat, AT_FDCWD, path, &found) == 0 && found.st_dev == known->st_dev &&
           found.st_ino == known->st_ino;
}

/* Lines go on to the old file if the new one cannot be opened, or if the program has changed its
 * root. A path such as /dev/stderr is left alone: it is the program that changes what that means.
 */
static void follow_rotation(void) {
    const char *path = rotation.path;
    struct stat current = {0};
    if (!sandbox_allows(SYS_newfstatat) || !sandbox_allows(SYS_openat) ||
        !sandbox_allows(SYS_dup3) || text_skip(&(const char *){path}, "/dev/std") ||
        sys(SYS_newfstatat, file.number, "", &current, AT_EMPTY_PATH) < 0 ||
        !S_ISREG(current.st_mode) || leads_to(path, &current) || !leads_to("/", &rotation.root))
        return;
    long fd = open_to_append(path);
    if (fd >= 0) hidden_fd_replace(&file, (int)fd);
}

void log_close(void) {
    if (file.open) hidden_fd_close(&file);
}

static void write_quietly(struct hidden_fd *to, const struct text *text) {
    /* A closed pipe or a full file is no reason to signal the program. */
    uint64_t quiet = 1UL << (SIGPIPE - 1) | 1UL << (SIGXFSZ - 1), mask = 0;
    sys(SYS_rt_sigprocmask, SIG_BLOCK, &quiet, &mask, sizeof mask);
    long result = hidden_fd_write(to, text->buffer, text->length);
    struct timespec no_wait = {0};
    if (result == -EPIPE || result == -EFBIG)
        sys(SYS_rt_sigtimedwait, &quiet, NULL, &no_wait, sizeof quiet);
    sys(SYS_rt_sigprocmask, SIG_SETMASK, &mask, NULL, sizeof mask);
}

void log_text(const struct text *text) {
    if (file.open) follow_rotation();
    write_quietly(file.open ? &file : &(struct hidden_fd){.number = STDERR_FILENO}, text);
}

long log_text_to(const char *path, const struct text *text) {
    long fd = path ? open_to_append(path) : STDERR_FILENO;
    if (fd < 0) return fd;
    write_quietly(&(struct hidden_fd){.number = (int)fd}, text);
    if (path) sys(SYS_close, fd);
    return 0;
}

struct text log_compose(char buffer[LONGEST_LOG_LINE], const char *format, va_list arguments) {
    struct text line = {buffer, LONGEST_LOG_LINE - 1, 0};
    text_add(&line, "barrow: ");
    text_add_list(&line, format, arguments);
    buffer[line.length++] = '\n';
    return line;
}

void log_line(const char *format, ...) {
    char buffer[LONGEST_LOG_LINE];
    va_list arguments;
    va_start(arguments, format);
    struct text line = log_compose(buffer, format, arguments);
    va_end(arguments);
    log_text(&line);
}

void fatal(const char *why) {
    log_line("cannot go on: %s", why);
    __builtin_trap();
}
