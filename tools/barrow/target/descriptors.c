#include "target/descriptors.h"

#include "base/text.h"
#include "target/proc.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_READ = 100000 };

static size_t limit_of(const struct process *process) {
    static const char label[] = "Max open files";
    char text[4096];
    proc_read(process->live_tid, "limits", text, sizeof text);
    const char *line = strstr(text, label);
    return line ? strtoul(line + strlen(label), NULL, 10) : 0;
}

struct descriptors descriptors_of(const struct process *process) {
    struct descriptors descriptors = {.limit = limit_of(process)};
    int *numbers;
    size_t count;
    proc_list(process->live_tid, "fd", &numbers, &count);
    for (size_t i = 0; i < count; i++) {
        char link[64];
        descriptors.count += (size_t)numbers[i] < descriptors.limit;
        if (i >= MOST_READ ||
            !proc_descriptor_path(process->live_tid, numbers[i], link, sizeof link) ||
            !text_starts_with(link, "socket:["))
            continue;
        const struct socket *socket =
            sockets_find(sockets_of(process), strtoull(link + strlen("socket:["), NULL, 10));
        if (socket) *APPEND(descriptors.sockets, descriptors.socket_count) = socket;
    }
    free(numbers);
    return descriptors;
}
