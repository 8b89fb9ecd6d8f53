/* This process's settings. */
#include "shim/load/load.h"

#include "barrow_layout.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

extern long *initial_stack __asm__("__libc_stack_end");

static struct settings settings;
static const char *bad_values[SETTING_COUNT];
static bool is_read, is_excluded;

/* A thread may be started from .preinit_array, before libc has found the environment. */
static const char *lookup(const char *name) {
    char **entry = environ ? environ : (char **)(initial_stack + *initial_stack + 2);
    for (size_t length = strlen(name); *entry; entry++)
        if (strncmp(*entry, name, length) == 0 && (*entry)[length] == '=')
            return *entry + length + 1;
    return NULL;
}

static bool list_names_program(const char *list) {
    char *path = realpath("/proc/self/exe", NULL);
    bool named = settings_list_names(list, (const char *)getauxval(AT_EXECFN)) ||
                 (program_invocation_name && settings_list_names(list, program_invocation_name)) ||
                 (path && settings_list_names(list, path));
    free(path);
    return named;
}

static void make_log_absolute(void) {
    char *directory = getcwd(NULL, 0), *path;
    if (directory && asprintf(&path, "%s/%s", directory, settings.log) >= 0) settings.log = path;
    free(directory);
}

/* For as long as the process lasts, since servers overwrite their environment to show a title.
 * Starting malloc would slow every short program that inherits a setting. */
static const char *keep(const char *value) {
    static char room[256];
    static size_t used;
    size_t size = strlen(value) + 1;
    if (size > sizeof room - used) return strdup(value);
    used += size;
    return memcpy(room + used - size, value, size);
}

const struct settings *state_settings(void) {
    static const char *copies[SETTING_COUNT];
    if (is_read) return &settings;
    is_read = true;
    int saved_errno = errno;
    for (int i = 0; i < SETTING_COUNT && !getauxval(AT_SECURE); i++) {
        const char *value = lookup(setting_table[i].variable);
        copies[i] = value ? keep(value) : NULL;
        if (copies[i] && !setting_apply(&setting_table[i], copies[i], &settings))
            bad_values[i] = copies[i];
    }
    if (settings.log && settings.log[0] != '/') make_log_absolute();
    is_excluded = settings.only && !list_names_program(settings.only);
    if (is_excluded) note_reason(BARROW_NOTE_EXCLUDED);
    errno = saved_errno;
    return &settings;
}

bool settings_exclude_program(void) {
    state_settings();
    return is_excluded;
}

void settings_complain(void) {
    for (int i = 0; i < SETTING_COUNT; i++) {
        const struct setting *setting = &setting_table[i];
        if (bad_values[i])
            say("%s=%.*s is not %s; %s", setting->variable, 200, bad_values[i], setting->wanted,
                setting->fallback);
        bad_values[i] = NULL;
    }
}
