#include "runtime/base/log.h"

#include "runtime/base/hidden_fd.h"

#include <fcntl.h>
#include <signal.h>
#include <time.h>
#include <unistd.h>

static struct hidden_fd file PER_PROCESS;

static long open_to_append(const char *path) {
    return sys(SYS_openat, AT_FDCWD, path,
               O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NOCTTY | O_NONBLOCK, 0666);
}

long log_open(const char *path) { return hidden_fd_adopt(&file, open_to_append(path)); }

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
