/* Any mount table is safe to read, and any path is charged to the mount that a plain search for its
 * longest prefix finds. Each line of the input serves as a line of the table, and as a path. */
#include "fuzz.h"

/* Included, to forget its table between inputs and to stand in for the file that it reads. */
#define text_read_lines read_input_lines
#include "interpose/file/mounts.c" /* NOLINT(bugprone-suspicious-include) */

enum { MOST_LINES = 64 };

static char *lines[MOST_LINES];
static size_t line_count;

bool read_input_lines(const char *path, void (*visit)(const char *line, void *), void *argument) {
    (void)path;
    for (size_t i = 0; i < line_count; i++) visit(lines[i], argument);
    return true;
}

static struct bound all_bounds[BARROW_BOUND_FIRST_FS + MOST_LINES];
struct bounds bounds = {.all = all_bounds};
_Atomic nanos clock_coarse;

nanos clock_refresh(void) { return 1; }
void lock_contended(struct lock *lock) { REQUIRE(!lock); }
void lock_wake(struct lock *lock) { REQUIRE(!lock); }
void *pages_map(size_t size) { return calloc(1, size); }

struct bound *bound_find(uint64_t device) {
    for (unsigned i = BARROW_BOUND_FIRST_FS; i < bounds.count; i++)
        if (all_bounds[i].device == device) return &all_bounds[i];
    return NULL;
}

struct bound *bound_add(uint64_t device, const char *name) {
    REQUIRE(name[0] == '/' && strlen(name) < PATH_KEPT);
    all_bounds[bounds.count].device = device;
    return &all_bounds[bounds.count++];
}

/* "/a/./b/../c" becomes "/a/c/". The caller frees it. */
static char *simplified(const char *path) {
    char *copy = strdup(path), *rest = copy, *simple = calloc(1, strlen(path) + 3);
    size_t length = 1;
    simple[0] = '/';
    for (const char *name; (name = strsep(&rest, "/"));) {
        if (!strcmp(name, "..") && length > 1)
            for (length--; simple[length - 1] != '/';) length--;
        else if (*name && strcmp(name, ".") && strcmp(name, ".."))
            length += (size_t)sprintf(simple + length, "%s/", name);
        simple[length] = '\0';
    }
    free(copy);
    return simple;
}

static unsigned depth_of(const char *simple) {
    unsigned depth = 0;
    while (*++simple) depth += *simple == '/';
    return depth;
}

static void check_absolute(const char *path) {
    char *simple = simplified(path), point[PATH_KEPT];
    size_t longest = 0;
    uint64_t device, wanted = 0;
    for (size_t i = 0; i < line_count; i++) {
        if (!parse_line(lines[i], &device, point)) continue;
        char *prefix = simplified(point);
        size_t length = strlen(prefix);
        if (depth_of(prefix) < DEEPEST && length >= longest && !strncmp(simple, prefix, length)) {
            longest = length;
            wanted = device;
        }
        free(prefix);
    }
    free(simple);
    uint8_t bound = mounts_bound_of_path(path);
    REQUIRE(longest ? bound > BARROW_BOUND_OTHER_FILES && all_bounds[bound].device == wanted
                    : bound == BARROW_BOUND_OTHER_FILES);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char *text = input_as_text(data, size), *rest = text, point[PATH_KEPT];
    for (line_count = 0; rest && line_count < MOST_LINES; line_count++)
        lines[line_count] = strdup(strsep(&rest, "\n"));
    bounds.count = BARROW_BOUND_FIRST_FS;
    mounts_directory_changed(true);

    for (size_t i = 0; i < line_count; i++) {
        uint64_t device;
        if (parse_line(lines[i], &device, point)) check_absolute(point);
        if (lines[i][0] == '/') check_absolute(lines[i]);
        REQUIRE(mounts_bound_of_path(lines[i]) < bounds.count);
    }
    while (line_count) free(lines[--line_count]);
    free(text);
    return 0;
}
