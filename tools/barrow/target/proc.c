#include "target/proc.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <unistd.h>

enum { PROC_PATH_SIZE = 128 };

static bool is_forgotten;

void proc_forget(void) { is_forgotten = true; }

static const char *proc_path(char path[PROC_PATH_SIZE], pid_t pid, const char *name) {
    if (is_forgotten) return "";
    snprintf(path, PROC_PATH_SIZE, "/proc/%d/%s", pid, name);
    return path;
}

int proc_open(pid_t pid, const char *name, int flags) {
    char path[PROC_PATH_SIZE];
    return open(proc_path(path, pid, name), flags | O_CLOEXEC);
}

FILE *proc_stream(pid_t pid, const char *name) {
    char path[PROC_PATH_SIZE];
    return fopen(proc_path(path, pid, name), "re");
}

ssize_t proc_read(pid_t pid, const char *name, char *text, size_t size) {
    text[0] = '\0';
    int file = proc_open(pid, name, O_RDONLY);
    if (file < 0) return -1;
    ssize_t length = read(file, text, size - 1);
    int error = errno;
    close(file);
    errno = error;
    if (length >= 0) text[length] = '\0';
    return length;
}

ssize_t proc_read_thread(pid_t pid, pid_t tid, const char *name, char *text, size_t size) {
    char path[64];
    snprintf(path, sizeof path, "task/%d/%s", tid, name);
    return proc_read(pid, path, text, size);
}

bool proc_read_link(pid_t pid, const char *name, char *text, size_t size) {
    char path[PROC_PATH_SIZE];
    ssize_t length = readlink(proc_path(path, pid, name), text, size - 1);
    text[length < 0 ? 0 : length] = '\0';
    return length >= 0;
}

bool proc_descriptor_path(pid_t pid, int descriptor, char *text, size_t size) {
    char name[32];
    snprintf(name, sizeof name, "fd/%d", descriptor);
    return proc_read_link(pid, name, text, size);
}

long proc_labelled_number(const char *text, const char *label) {
    size_t length = strlen(label);
    while (strncmp(text, label, length) != 0) {
        text = strchr(text, '\n');
        if (!text++) return -1;
    }
    const char *last = strchrnul(text, '\n');
    while (last > text + length && !isspace((unsigned char)last[-1])) last--;
    return strtol(last, NULL, 10);
}

bool proc_list(pid_t pid, const char *name, int **numbers, size_t *count) {
    char path[PROC_PATH_SIZE];
    *numbers = NULL;
    *count = 0;
    DIR *folder = opendir(pid || is_forgotten ? proc_path(path, pid, name) : "/proc");
    if (!folder) return false;
    for (struct dirent *entry; (entry = readdir(folder));)
        if (isdigit((unsigned char)entry->d_name[0]))
            *APPEND(*numbers, *count) = (int)strtol(entry->d_name, NULL, 10);
    closedir(folder);
    return true;
}

/* START-END PERMISSIONS OFFSET MAJOR:MINOR INODE PATH */
struct mapping proc_parse_mapping(char *line) {
    struct mapping mapping;
    mapping.start = strtoull(line, &line, 16);
    mapping.end = strtoull(line + 1, &line, 16);
    mapping.executable = line[3] == 'x';
    mapping.offset = strtoull(line + 5, &line, 16);
    unsigned major = (unsigned)strtoul(line, &line, 16);
    unsigned minor = (unsigned)strtoul(line + 1, &line, 16);
    mapping.device = makedev(major, minor);
    line += 1 + strcspn(line + 1, " ");
    line[strcspn(line, "\n")] = '\0';
    mapping.path = line + strspn(line, " ");
    return mapping;
}

bool proc_visit_maps(pid_t pid, bool (*visit)(void *context, const struct mapping *mapping),
                     void *context) {
    FILE *maps = proc_stream(pid, "maps");
    if (!maps) return false;
    char *line = NULL;
    for (size_t size = 0; getline(&line, &size, maps) > 0;) {
        struct mapping mapping = proc_parse_mapping(line);
        if (!visit(context, &mapping)) break;
    }
    free(line);
    fclose(maps);
    return true;
}
