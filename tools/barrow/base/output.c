#include "base/output.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

static bool wants_colour(void) {
    const char *refusal = getenv("NO_COLOR"), *terminal = getenv("TERM");
    return isatty(STDOUT_FILENO) && !(refusal && *refusal) &&
           !(terminal && !strcmp(terminal, "dumb"));
}

const char *colour(enum colour which) {
    static const char *const codes[] = {
        [PLAIN] = "\033[0m",  [BOLD] = "\033[1m",   [FAINT] = "\033[2m",
        [RED] = "\033[1;31m", [GREEN] = "\033[32m", [YELLOW] = "\033[33m"};
    static int wanted = -1;
    if (wanted < 0) wanted = wants_colour();
    return wanted ? codes[which] : "";
}

static struct winsize screen_size(void) {
    struct winsize size;
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col >= 40) return size;
    return (struct winsize){.ws_row = 24, .ws_col = 80};
}

size_t screen_columns(void) { return screen_size().ws_col; }

static size_t reserved_rows;

void output_reserve_rows(size_t count) { reserved_rows = count; }

size_t screen_rows(void) {
    size_t rows = screen_size().ws_row;
    return rows > reserved_rows ? rows - reserved_rows : 0;
}

/* Takes one row off the text. A word longer than the row, such as a path, stays whole. */
static size_t take_row(const char **text, size_t width) {
    const char *row = *text;
    size_t length = strlen(row);
    if (length > width) {
        const char *space = memrchr(row, ' ', width + 1);
        length = space ? (size_t)(space - row) : strcspn(row, " ");
    }
    *text += length + strspn(row + length, " ");
    return length;
}

void print_wrapped(FILE *out, const char *label, const char *text) {
    size_t indent = strlen(label), width = screen_columns() - 1 - indent;
    do {
        const char *row = text;
        fprintf(out, "%-*s%.*s\n", (int)indent, label, (int)take_row(&text, width), row);
        label = "";
    } while (*text);
}

void output_flush(void) {
    if (fflush(stdout) != 0 || ferror(stdout))
        fail("cannot write the output: %s; send it somewhere else", strerror(errno));
}

void put_text(json_object *object, const char *key, const char *text) {
    json_object_object_add(object, key, json_object_new_string(text ? text : ""));
}

void put_number(json_object *object, const char *key, uint64_t number) {
    json_object_object_add(object, key, json_object_new_uint64(number));
}

void put_flag(json_object *object, const char *key, bool flag) {
    json_object_object_add(object, key, json_object_new_boolean(flag));
}

void put_seconds(json_object *object, const char *key, int64_t nanoseconds) {
    char text[32];
    double seconds = (double)nanoseconds / SECOND;
    snprintf(text, sizeof text, "%.3f", seconds);
    json_object_object_add(object, key,
                           nanoseconds < 0 ? NULL : json_object_new_double_s(seconds, text));
}

void push_text(json_object *array, const char *text) {
    json_object_array_add(array, json_object_new_string(text));
}

json_object *put_array(json_object *object, const char *key) {
    json_object *array = json_object_new_array();
    json_object_object_add(object, key, array);
    return array;
}

json_object *put_object(json_object *object, const char *key) {
    json_object *inner = json_object_new_object();
    json_object_object_add(object, key, inner);
    return inner;
}

json_object *push_object(json_object *array) {
    json_object *object = json_object_new_object();
    json_object_array_add(array, object);
    return object;
}

void print_json(json_object *object) {
    puts(json_object_to_json_string_ext(object, JSON_C_TO_STRING_NOSLASHESCAPE));
    json_object_put(object);
}
