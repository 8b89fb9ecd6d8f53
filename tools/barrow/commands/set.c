#include "base/text.h"
#include "commands/command.h"
#include "monitor/reading.h"
#include "shim/load/settings.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define PATIENCE (10 * SECOND)

/* Each is named for its flag of `barrow run`, and takes the same values. */
static const struct knob {
    const char *name;
    const char *unset; /* what 0 in the summary means */
    size_t in_settings, in_summary;
} knobs[BARROW_KNOB_COUNT] = {
#define AT(field) offsetof(struct settings, field), offsetof(struct barrow_summary, field)
    [BARROW_KNOB_MAXPROCS] = {"maxprocs", "auto", AT(maxprocs)},
    [BARROW_KNOB_MAXTHREADS] = {"maxthreads", "auto", AT(max_threads)},
    [BARROW_KNOB_MAXGS] = {"maxgs", "none", AT(max_gs)},
    [BARROW_KNOB_IOTHREADS] = {"iothreads", "auto", AT(io_threads)},
#undef AT
};

static uint32_t number_at(const void *structure, size_t offset) {
    return *(const uint32_t *)((const char *)structure + offset);
}

static const char *trimmed(const char *text, size_t length) {
    size_t blanks = strspn(text, " \t");
    while (length > blanks && strchr(" \t\r\n", text[length - 1])) length--;
    return text_format("%.*s", (int)(length > blanks ? length - blanks : 0), text + blanks);
}

static void parse_change(const char *change, uint32_t wanted[BARROW_KNOB_COUNT]) {
    const char *equals = strchr(change, '=');
    if (!equals) fail_usage("\"%s\" is not NAME=VALUE; see barrow set --help", change);
    const char *name = trimmed(change, (size_t)(equals - change)),
               *value = trimmed(equals + 1, strlen(equals + 1));
    for (const struct setting *setting = setting_table; setting < setting_table + SETTING_COUNT;
         setting++)
        for (size_t i = 0; i < BARROW_KNOB_COUNT; i++) {
            if (strcmp(setting->flag, knobs[i].name) ||
                (strcasecmp(name, setting->flag) && strcasecmp(name, setting->variable)))
                continue;
            struct settings parsed = {0};
            bool is_default = !strcasecmp(value, "default") || !strcasecmp(value, knobs[i].unset);
            if (!is_default && (!*value || !setting_apply(setting, value, &parsed)))
                fail_usage("%s=%s is not %s, or default", name, value, setting->wanted);
            wanted[i] = number_at(&parsed, knobs[i].in_settings) ?: BARROW_KNOB_DEFAULT;
            return;
        }
    fail_usage("\"%s\" cannot be set; use maxprocs, maxthreads, maxgs or iothreads", name);
}

/* Through our own descriptor, since the process's number may have come to mean another file. The
 * seal is what makes it safe to map: a file that shrank would crash us. */
static _Atomic uint32_t *map_knobs(const struct process *process) {
    int file = open(text_format("/proc/self/fd/%d", process->status_file), O_RDWR | O_CLOEXEC);
    if (file < 0)
        fail("no permission to change process %d: %s; run this as its user, or as root",
             process->pid, strerror(errno));
    int seals = fcntl(file, F_GET_SEALS);
    size_t size = offsetof(struct barrow_status, events);
    struct barrow_status *status = MAP_FAILED;
    if (seals > 0 && seals & F_SEAL_SHRINK && lseek(file, 0, SEEK_END) >= (off_t)size)
        status = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (status == MAP_FAILED)
        fail("the status file of process %d is damaged; look at it with gdb", process->pid);
    return (_Atomic uint32_t *)status->knobs;
}

static void change(struct process *process, const uint32_t wanted[BARROW_KNOB_COUNT]) {
    static struct barrow_summary summary;
    if (process->stopped)
        fail("process %d is stopped, so nothing was changed; continue it with kill -CONT, or "
             "detach its debugger",
             process->pid);
    _Atomic uint32_t *slots = map_knobs(process);
    for (size_t i = 0; i < BARROW_KNOB_COUNT; i++)
        if (wanted[i]) slots[i] = wanted[i];
    int64_t end = monotonic_now() + PATIENCE;
    for (size_t i = 0; i < BARROW_KNOB_COUNT; i++)
        while (wanted[i] && slots[i] == wanted[i]) {
            process_require_summary(process, &summary);
            if (monotonic_now() > end)
                fail("process %d does not answer, and may be frozen; the change will apply when it "
                     "next runs",
                     process->pid);
            sleep_until(monotonic_now() + 10 * MILLISECOND);
        }
}

static const char *value_of(const struct knob *knob, const struct barrow_summary *summary) {
    uint32_t value = number_at(summary, knob->in_summary);
    return value ? text_format("%u", value) : knob->unset;
}

static int set(char **operands) {
    static struct barrow_summary before, after;
    uint32_t wanted[BARROW_KNOB_COUNT] = {0};
    struct process process;
    for (char **operand = operands + 1; *operand; operand++) parse_change(*operand, wanted);
    process_open_active(&process, operands[0]);
    process_require_summary(&process, &before);
    if (operands[1]) change(&process, wanted);
    process_require_summary(&process, &after);
    for (size_t i = 0; i < BARROW_KNOB_COUNT; i++) {
        printf("%s=%s", knobs[i].name, value_of(&knobs[i], &after));
        if (wanted[i]) printf(" (was %s)", value_of(&knobs[i], &before));
        putchar('\n');
    }
    if (wanted[BARROW_KNOB_MAXGS] && after.max_gs && after.gs >= after.max_gs)
        say("it has %s already: they go on, and none can start until there are fewer than %s",
            text_count(after.gs, "thread"), text_number(after.max_gs));
    return 0;
}

const struct command set_command = {
    .name = "set",
    .operands = "PID [NAME=VALUE...]",
    .summary = "Change a live process's maxprocs, maxthreads, maxgs or iothreads",
    .examples = "  barrow set 1234\n"
                "  barrow set 1234 maxprocs=4 maxgs=5000\n"
                "  barrow set 1234 maxprocs=default maxgs=none\n",
    .least_operands = 1,
    .most_operands = 1 + 2 * BARROW_KNOB_COUNT,
    .run = set,
};
