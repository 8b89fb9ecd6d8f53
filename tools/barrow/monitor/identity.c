#include "monitor/identity.h"

#include "target/proc.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* The library's variables are far smaller than this. */
enum { MOST_SEARCHED = 256 << 10 };

static bool is_unit(const char *name) {
    const char *kind = strrchr(name, '.');
    return kind && (!strcmp(kind, ".service") || !strcmp(kind, ".scope"));
}

/* Lines are "ID:CONTROLLERS:PATH". With the first version of cgroups there are several, of which
 * systemd's own, or else the CPU's, tells most. */
static void read_cgroup(struct identity *identity, pid_t pid) {
    static const char *const preferred[] = {"::/", ":name=systemd:/", ":cpu,cpuacct:/", ":cpu:/"};
    char text[8192], path[256] = "/";
    if (proc_read(pid, "cgroup", text, sizeof text) <= 0) return;
    for (size_t i = 0; i < COUNT_OF(preferred) && !path[1]; i++) {
        const char *found = strstr(text, preferred[i]);
        if (!found) continue;
        found += strlen(preferred[i]) - 1;
        snprintf(path, sizeof path, "%.*s", (int)strcspn(found, "\n"), found);
    }
    text_clean_into(identity->cgroup, path);
    char *rest = path;
    for (const char *name; (name = strsep(&rest, "/"));)
        if (is_unit(name)) text_clean_into(identity->unit, name);
}

struct search {
    const struct process *process;
    struct barrow_note note;
};

static bool find_note(void *context, const struct mapping *mapping) {
    struct search *search = context;
    size_t size = mapping->end - mapping->start;
    if (mapping->executable || size > MOST_SEARCHED ||
        !text_starts_with(text_basename(mapping->path), "libbarrow.so"))
        return true;
    char *bytes = allocate(size + sizeof search->note, 1);
    size = process_read_some(search->process, mapping->start, bytes, size);
    const char *found = memmem(bytes, size, BARROW_NOTE_MAGIC, sizeof BARROW_NOTE_MAGIC);
    if (found) memcpy(&search->note, found, sizeof search->note);
    free(bytes);
    return !found;
}

static bool may_attach(const struct process *process) {
    char byte;
    return process_read_some(process, 0, &byte, 1) == 1 || errno != EPERM;
}

void identity_read(struct identity *identity, struct process *process) {
    struct search search = {.process = process};
    struct barrow_note *note = &search.note;
    *identity = (struct identity){0};
    read_cgroup(identity, process->pid);
    if (process->state == PROCESS_UNLOADED) return;
    if (process->state == PROCESS_ACTIVE)
        process->status.read(&process->status, offsetof(struct barrow_status, release),
                             note->release, sizeof note->release);
    else
        proc_visit_maps(process->live_tid, find_note, &search);
    note->release[sizeof note->release - 1] = note->reason[sizeof note->reason - 1] = '\0';
    text_clean_into(identity->release, note->release);
    const char *reason = note->reason;
    if (*reason && strcmp(reason, BARROW_NOTE_EXCLUDED)) process->state = PROCESS_NATIVE;
    if (process->state == PROCESS_NATIVE && !*reason)
        reason = !may_attach(process) ? "unknown without the right to attach"
                 : *note->magic       ? "its threads were not started through libbarrow.so"
                                      : "unknown; see its standard error";
    text_clean_into(identity->reason, reason);
}
