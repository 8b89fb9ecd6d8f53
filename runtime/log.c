#include "runtime/log.h"

#include "runtime/hidden_fd.h"

#include <fcntl.h>
#include <signal.h>
#include <time.h>
#include <unistd.h>

static struct hidden_fd file PER_PROCESS;

long log_open(const char *path) {
    int flags = O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NOCTTY | O_NONBLOCK;
    return hidden_fd_adopt(&file, sys(SYS_open, path, flags, 0666));
}

void log_text(const struct text *text) {
    /* A closed pipe or a full file is no reason to signal the program. */
    uint64_t quiet = 1UL << (SIGPIPE - 1) | 1UL << (SIGXFSZ - 1), mask = 0;
    sys(SYS_rt_sigprocmask, SIG_BLOCK, &quiet, &mask, sizeof mask);
    long result = file.open ? hidden_fd_write(&file, text->buffer, text->length)
                            : sys(SYS_write, STDERR_FILENO, text->buffer, text->length);
    struct timespec no_wait = {0};
    if (result == -EPIPE || result == -EFBIG)
        sys(SYS_rt_sigtimedwait, &quiet, NULL, &no_wait, sizeof quiet);
    sys(SYS_rt_sigprocmask, SIG_SETMASK, &mask, NULL, sizeof mask);
}

void log_line(const char *format, ...) {
    char buffer[768];
    struct text line = {buffer, sizeof buffer - 1, 0};
    va_list arguments;
    va_start(arguments, format);
    text_add(&line, "barrow: ");
    text_add_list(&line, format, arguments);
    va_end(arguments);
    buffer[line.length++] = '\n';
    log_text(&line);
}

void fatal(const char *why) {
    log_line("cannot go on: %s", why);
    __builtin_trap();
}
