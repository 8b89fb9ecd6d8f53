#include "target/polled.h"

#include "base/map.h"
#include "target/proc.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>

enum { MOST_SELECTED = 1024 };

static void add(struct polled *polled, int descriptor, bool for_writing) {
    polled->too_many |= polled->count == MOST_POLLED;
    if (descriptor < 0 || polled->too_many) return;
    polled->all[polled->count].descriptor = descriptor;
    polled->all[polled->count++].for_writing = for_writing;
}

static void read_array(const struct process *process, const uint64_t arg[6],
                       struct polled *polled) {
    struct pollfd asked[MOST_POLLED];
    size_t count = (unsigned)arg[1];
    polled->is_sleep = count == 0;
    polled->too_many = count > MOST_POLLED;
    if (polled->too_many ||
        !process->memory.read(&process->memory, arg[0], asked, count * sizeof *asked))
        return;
    for (size_t i = 0; i < count; i++) add(polled, asked[i].fd, asked[i].events & POLLOUT);
}

static void read_sets(const struct process *process, const uint64_t arg[6], struct polled *polled) {
    uint8_t sets[2][MOST_SELECTED / 8] = {0};
    size_t end = (unsigned)arg[0] < MOST_SELECTED ? (unsigned)arg[0] : MOST_SELECTED;
    polled->is_sleep = end == 0;
    for (int i = 0; i < 2; i++)
        if (arg[i + 1]) process_read_some(process, arg[i + 1], sets[i], (end + 7) / 8);
    for (size_t i = 0; i < end; i++)
        if ((sets[0][i / 8] | sets[1][i / 8]) >> i % 8 & 1)
            add(polled, (int)i, sets[1][i / 8] >> i % 8 & 1);
}

/* The kernel holds the set's lock while it lists it, so a large one is asked for only once. */
static void read_interests(const struct process *process, int set, struct polled *polled) {
    static struct map large;
    const int key[] = {process->pid, set};
    char name[32], text[2048];
    polled->too_many = map_find(&large, key, sizeof key);
    if (polled->too_many) return;
    snprintf(name, sizeof name, "fdinfo/%d", set);
    proc_read(process->live_tid, name, text, sizeof text);
    for (char *line = text; (line = strstr(line, "\ntfd:"));) {
        int descriptor = (int)strtol(line + strlen("\ntfd:"), &line, 10);
        const char *events = strchr(line, ':');
        add(polled, descriptor, events && !(strtoul(events + 1, NULL, 16) & POLLIN));
    }
    if (polled->too_many) map_insert(&large, key, sizeof key)->value = &large;
}

struct polled polled_by(const struct process *process, long number, const uint64_t arg[6]) {
    struct polled polled = {0};
    if (number == SYS_poll || number == SYS_ppoll)
        read_array(process, arg, &polled);
    else if (number == SYS_select || number == SYS_pselect6)
        read_sets(process, arg, &polled);
    else
        read_interests(process, (int)arg[0], &polled);
    return polled;
}
