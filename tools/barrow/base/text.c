#include "base/text.h"

#include "base/map.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool is_continuation(char byte) { return (byte & 0xc0) == 0x80; }

static bool is_showable(uint32_t point) {
    static const uint32_t hidden[][2] = {{0, 0x1f},        {0x7f, 0x9f},     {0x2028, 0x202e},
                                         {0x2066, 0x2069}, {0xd800, 0xdfff}, {0x110000, ~0U}};
    for (size_t i = 0; i < COUNT_OF(hidden); i++)
        if (point >= hidden[i][0] && point <= hidden[i][1]) return false;
    return true;
}

/* The length of the character that `text` starts with, or 0 if it must be escaped. */
static size_t showable_length(const char *text) {
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    unsigned char lead = (unsigned char)*text;
    if (lead < 0x80) return is_showable(lead);
    if (lead < 0xc0 || lead >= 0xf8) return 0;
    size_t length = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
    uint32_t point = lead & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if (!is_continuation(text[i])) return 0;
        point = point << 6 | (text[i] & 0x3f);
    }
    return point >= least[length] && is_showable(point) ? length : 0;
}

char *text_clean_into(char *clean, const char *raw) {
    char *end = clean;
    while (*raw) {
        size_t length = showable_length(raw);
        if (length == 0) end += sprintf(end, "\\x%02x", (unsigned char)*raw++);
        end = mempcpy(end, raw, length);
        raw += length;
    }
    *end = '\0';
    return clean;
}

const char *text_clean(const char *raw) {
    static struct map texts;
    char *clean = text_clean_into(allocate(CLEAN_SIZE(strlen(raw)), 1), raw);
    const char *kept = map_insert(&texts, clean, strlen(clean) + 1)->key;
    free(clean);
    return kept;
}

const char *text_format(const char *format, ...) {
    char text[8192];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    return text_clean(text);
}

const char *text_number(uint64_t number) {
    if (number < 1000) return text_format("%" PRIu64, number);
    return text_format("%s,%03" PRIu64, text_number(number / 1000), number % 1000);
}

const char *text_count(uint64_t count, const char *noun) {
    return text_format("%s %s%s", text_number(count), noun, count == 1 ? "" : "s");
}

const char *text_duration(int64_t nanoseconds) {
    int64_t seconds = nanoseconds / SECOND;
    if (seconds < 1) return text_format("%" PRId64 " ms", nanoseconds / MILLISECOND);
    if (seconds < 10) return text_format("%.1f s", (double)nanoseconds / SECOND);
    if (seconds < 120) return text_format("%" PRId64 " s", seconds);
    if (seconds < 2 * 3600) return text_format("%" PRId64 " min", seconds / 60);
    if (seconds < 2 * 86400) return text_format("%" PRId64 " h", seconds / 3600);
    return text_format("%" PRId64 " days", seconds / 86400);
}

const char *text_shortened(const char *text, size_t most) {
    size_t length = strlen(text);
    if (length <= most || most < 8) return text;
    size_t head = (most - 3) / 2, tail = length - (most - 3 - head);
    while (head > 0 && is_continuation(text[head])) head--;
    while (is_continuation(text[tail])) tail++;
    return text_format("%.*s...%s", (int)head, text, text + tail);
}

const char *text_basename(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

bool text_starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}
