/* The input is both a target's whole memory and its status file. */
#include "target/layout.h"

#include "base/base.h"

#include <stdlib.h>
#include <string.h>

#define HOLDS(condition) ((condition) ? (void)0 : abort())

struct image {
    struct memory memory;
    const uint8_t *bytes;
    size_t size;
};

/* It repeats, so that a short input reaches far offsets and most pointers lead somewhere. */
static bool read_image(const struct memory *self, uint64_t address, void *buffer, size_t size) {
    const struct image *image = (const struct image *)self;
    if (address >> 63) return false;
    for (size_t done = 0, part; done < size; done += part) {
        size_t at = (address + done) % image->size;
        part = image->size - at < size - done ? image->size - at : size - done;
        memcpy((char *)buffer + done, image->bytes + at, part);
    }
    return true;
}

static void check_coroutine(void *context, const struct barrow_coroutine *coroutine,
                            const struct barrow_registers *registers) {
    (void)context, (void)registers;
    HOLDS(coroutine->wait < BARROW_WAIT_COUNT);
}

static size_t budget;

static void check_g(void *memory, uint64_t address, const struct barrow_g *g) {
    (void)address;
    HOLDS(g->state > BARROW_G_FREE && g->state <= BARROW_G_WAITING);
    HOLDS(g->wait < BARROW_WAIT_COUNT && g->bound < BARROW_MAX_BOUNDS);
    HOLDS(g->state != BARROW_G_WAITING || g->wait != BARROW_WAIT_QUEUE ||
          g->wait_on < BARROW_MAX_BOUNDS);
    HOLDS(memchr(g->name, '\0', sizeof g->name));
    layout_visit_coroutines(memory, g->coroutines, &budget, check_coroutine, NULL);
}

static void check_status(const struct memory *file) {
    static struct barrow_summary summary;
    struct barrow_event events[16];
    layout_read_header(file, &(struct layout_header){0});
    HOLDS(layout_read_summary(file, &summary));
    HOLDS(summary.maxprocs <= BARROW_MAX_PS && summary.bound_count <= BARROW_MAX_BOUNDS);
    for (size_t i = 0; i < summary.maxprocs; i++) HOLDS(summary.ps[i].state <= BARROW_P_IN_CALL);
    for (size_t i = 0; i < summary.bound_count; i++)
        HOLDS(memchr(summary.bounds[i].name, '\0', sizeof summary.bounds[i].name));
    uint64_t next = summary.updated_at, lost = 0;
    size_t count = layout_read_events(file, &next, events, COUNT_OF(events), &lost);
    for (const struct barrow_event *event = events; event < events + count; event++) {
        HOLDS(event->p >= -1 && event->p < BARROW_MAX_PS && event->kind <= BARROW_EVENT_STEAL);
        HOLDS(event->kind != BARROW_EVENT_PARK || event->detail < BARROW_WAIT_COUNT);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    struct image image = {{read_image}, bytes, size};
    if (size < 64) return 0;
    budget = 256;
    check_status(&image.memory);
    layout_visit_gs(&image.memory, 0, &budget, check_g, &image.memory);
    return 0;
}
