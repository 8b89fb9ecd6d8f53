#include "runtime/base/text.h"
#include "runtime/base/aside.h"

#include <fcntl.h>

static const char digits[] = "0123456789abcdef";

void text_add_bytes(struct text *text, const char *bytes, size_t length) {
    length = MIN(length, text->size - 1 - text->length);
    memcpy(text->buffer + text->length, bytes, length);
    text->length += length;
    text->buffer[text->length] = '\0';
}

static void add_number(struct text *text, uint64_t number, unsigned base) {
    char buffer[20], *start = buffer + sizeof buffer;
    do *--start = digits[number % base];
    while (number /= base);
    text_add_bytes(text, start, (size_t)(buffer + sizeof buffer - start));
}

static void add_escaped(struct text *text, const char *string, size_t most) {
    const unsigned char *c = (const unsigned char *)string;
    for (size_t i = 0; i < most && c[i]; i++) {
        bool c1_control = c[i] == 0xc2 && i + 1 < most && c[i + 1] >= 0x80 && c[i + 1] < 0xa0;
        i += c1_control;
        if (c1_control || c[i] < ' ' || c[i] == 0x7f)
            text_add_bytes(text, (char[]){'\\', 'x', digits[c[i] >> 4], digits[c[i] & 15]}, 4);
        else
            text_add_bytes(text, string + i, 1);
    }
}

void text_add_list(struct text *text, const char *format, va_list arguments) {
    while (*format) {
        if (text_skip(&format, "%s")) {
            add_escaped(text, va_arg(arguments, const char *), SIZE_MAX);
        } else if (text_skip(&format, "%.*s")) {
            size_t most = (size_t)va_arg(arguments, int);
            add_escaped(text, va_arg(arguments, const char *), most);
        } else if (text_skip(&format, "%d") || text_skip(&format, "%ld")) {
            long number = format[-2] == 'l' ? va_arg(arguments, long) : va_arg(arguments, int);
            if (number < 0) text_add_bytes(text, "-", 1);
            add_number(text, number < 0 ? -(uint64_t)number : (uint64_t)number, 10);
        } else if (text_skip(&format, "%u")) {
            add_number(text, va_arg(arguments, unsigned), 10);
        } else if (text_skip(&format, "%lu") || text_skip(&format, "%lx")) {
            add_number(text, va_arg(arguments, unsigned long), format[-1] == 'x' ? 16 : 10);
        } else {
            text_add_bytes(text, format++, 1);
        }
    }
}

void text_add(struct text *text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    text_add_list(text, format, arguments);
    va_end(arguments);
}

static int days_in(int year, int month) {
    bool leap = year % 4 == 0 && (year % 100 || year % 400 == 0);
    return month == 2 ? 28 + leap : 30 + (month + month / 8) % 2;
}

void text_add_utc(struct text *text, int64_t time) {
    enum { DAY = 86400000 };
    int year = 1970, month = 1, day = (int)(time / DAY), rest = (int)(time % DAY);
    while (day >= days_in(year, month)) {
        day -= days_in(year, month);
        year += month == 12;
        month = month % 12 + 1;
    }
    int parts[] = {month, day + 1, rest / 3600000, rest / 60000 % 60, rest / 1000 % 60};
    text_add(text, "%d", year);
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        text_add(text, "%.*s%d%d", 1, &"--T::"[i], parts[i] / 10, parts[i] % 10);
    text_add(text, ".%d%d%dZ", rest / 100 % 10, rest / 10 % 10, rest % 10);
}

bool text_skip(const char **cursor, const char *prefix) {
    const char *c = *cursor;
    while (*prefix)
        if (*c++ != *prefix++) return false;
    *cursor = c;
    return true;
}

bool text_take_number(const char **cursor, unsigned base, uint64_t *number) {
    const char *start = *cursor;
    for (*number = 0;; ++*cursor) {
        char c = **cursor;
        unsigned digit = c >= '0' && c <= '9' ? c - '0' : c >= 'a' ? c - 'a' + 10 : 99;
        if (digit >= base) return *cursor != start;
        *number = *number > (UINT64_MAX - digit) / base ? UINT64_MAX : *number * base + digit;
    }
}

void text_skip_fields(const char **cursor, int count) {
    for (; count > 0 && **cursor; ++*cursor) count -= **cursor == ' ';
}

static bool read_lines(const char *path, void (*visit)(const char *line, void *), void *argument) {
    long fd = sys(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC), got;
    if (fd < 0) return false;
    char block[4096] = {0}, buffer[4096];
    struct text line = TEXT_IN(buffer);
    while ((got = sys(SYS_read, fd, block, sizeof block)) > 0 || got == -EINTR) {
        for (long start = 0, end; start < got; start = end + 1) {
            for (end = start; end < got && block[end] != '\n';) end++;
            text_add_bytes(&line, block + start, (size_t)(end - start));
            if (end == got) break;
            visit(buffer, argument);
            line = TEXT_IN(buffer);
        }
    }
    if (line.length) visit(buffer, argument);
    sys(SYS_close, fd);
    return got == 0;
}

struct reading {
    const char *path;
    void (*visit)(const char *line, void *);
    void *argument;
    bool is_whole;
};

static void read_aside(void *argument) {
    struct reading *reading = argument;
    reading->is_whole = read_lines(reading->path, reading->visit, reading->argument);
}

bool text_read_lines(const char *path, void (*visit)(const char *line, void *), void *argument) {
    struct reading reading = {path, visit, argument, false};
    aside_run(read_aside, &reading);
    return reading.is_whole;
}
