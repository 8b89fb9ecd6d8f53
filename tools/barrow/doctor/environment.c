#include "doctor/environment.h"

#include "base/text.h"
#include "launch/program.h"
#include "shim/load/settings.h"
#include "target/proc.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_NAME = 40, NEAR = 2 };

char **environment_of(const struct process *process) {
    FILE *file = proc_stream(process->live_tid, "environ");
    char **entries = NULL, *entry = NULL;
    size_t count = 0;
    if (!file) return NULL;
    for (; getdelim(&entry, &(size_t){0}, '\0', file) > 0; entry = NULL)
        *APPEND(entries, count) = entry;
    free(entry);
    fclose(file);
    *APPEND(entries, count) = NULL;
    return entries;
}

const char *environment_value(char *const *environment, const char *name) {
    for (size_t length = strlen(name); *environment; environment++)
        if (!strncmp(*environment, name, length) && (*environment)[length] == '=')
            return *environment + length + 1;
    return NULL;
}

/* How many letters must be added, dropped or changed, whatever their case. */
static size_t distance(const char *typed, size_t length, const char *name) {
    size_t row[LONGEST_NAME + 1];
    for (size_t i = 0; i <= length; i++) row[i] = i;
    for (; *name; name++) {
        size_t diagonal = row[0]++;
        for (size_t i = 1; i <= length; i++) {
            size_t changed = diagonal + (toupper((unsigned char)typed[i - 1]) != *name),
                   moved = 1 + (row[i] < row[i - 1] ? row[i] : row[i - 1]);
            diagonal = row[i];
            row[i] = changed < moved ? changed : moved;
        }
    }
    return row[length];
}

/* NULL if the name is a setting's, or is none of barrow's business. */
static const char *misspelling_in(const char *entry) {
    size_t length = strcspn(entry, "="), least = SIZE_MAX;
    const char *nearest = NULL;
    for (size_t i = 0; i < SETTING_COUNT && length <= LONGEST_NAME; i++) {
        const char *name = setting_table[i].variable;
        if (length == strlen(name) && !strncmp(entry, name, length)) return NULL;
        /* Many programs have a variable that is near to this one. */
        size_t apart = strcmp(name, "GODEBUG") ? distance(entry, length, name) : SIZE_MAX;
        if (apart < least) least = apart, nearest = name;
    }
    bool has_prefix = !strncasecmp(entry, "BARROW_", strlen("BARROW_"));
    if (!has_prefix && (least > NEAR || text_starts_with(entry, "ARROW_"))) return NULL;
    const char *text = text_format("%.*s is no setting", (int)(length < 80 ? length : 80), entry);
    return least <= NEAR + 1 ? text_format("%s (%s is)", text, nearest) : text;
}

static bool list_names_process(const char *list, pid_t pid) {
    char path[PATH_MAX];
    /* A script goes by its own name, which the kernel gives to the process. */
    if (proc_read(pid, "comm", path, sizeof path) > 0) {
        path[strcspn(path, "\n")] = '\0';
        if (settings_list_names(list, path)) return true;
    }
    return (proc_read(pid, "cmdline", path, sizeof path) > 0 && settings_list_names(list, path)) ||
           (proc_read_link(pid, "exe", path, sizeof path) && settings_list_names(list, path));
}

static bool list_names_any_program(const char *list) {
    int *pids;
    size_t count;
    bool found = false;
    char *names = formatted("%s", list), *rest = names;
    for (const char *name; !found && (name = strsep(&rest, ",:; \t"));)
        found = *name && program_exists(name);
    proc_list(0, "", &pids, &count);
    for (size_t i = 0; i < count && !found; i++) found = list_names_process(list, pids[i]);
    free(pids);
    free(names);
    return found;
}

static const char *unmatched(const char *only, const struct process *process) {
    if (!process)
        return list_names_any_program(only)
                   ? NULL
                   : text_format("BARROW_ONLY=%s names no program that runs or is on PATH", only);
    return process->state == PROCESS_ACTIVE || list_names_process(only, process->live_tid)
               ? NULL
               : text_format("BARROW_ONLY=%s does not name %s", only, process->name);
}

static void add_mistake(const char **all, const char *mistake) {
    if (mistake) *all = *all ? text_format("%s; %s", *all, mistake) : mistake;
}

struct result environment_check(char *const *environment, const struct process *process) {
    const char *mistakes = NULL;
    struct settings parsed = {0};
    for (const struct setting *setting = setting_table; setting < setting_table + SETTING_COUNT;
         setting++) {
        const char *text = environment_value(environment, setting->variable);
        if (text && !setting_apply(setting, text, &parsed))
            add_mistake(&mistakes, text_format("%s=%s is not %s", setting->variable,
                                               text_shortened(text, 80), setting->wanted));
    }
    for (char *const *entry = environment; *entry; entry++)
        add_mistake(&mistakes, misspelling_in(*entry));
    if (parsed.only) add_mistake(&mistakes, unmatched(parsed.only, process));
    if (!mistakes) return (struct result){OUTCOME_OK, "none in the environment is wrong", NULL};
    return (struct result){OUTCOME_LIMITED, text_clean(mistakes),
                           "Correct it or unset it; barrow(7) lists the settings."};
}
