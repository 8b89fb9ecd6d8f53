#include "target/layout.h"

#include "base/base.h"
#include "base/map.h"

#include <assert.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

#define IN_STATUS(field) offsetof(struct barrow_status, field)

static_assert(offsetof(struct layout_header, g_chunks) == IN_STATUS(g_chunks), "the same start");

enum { BATCH_BYTES = 64 << 10, SUMMARY_TRIES = 100 };

const char *const wait_names[BARROW_WAIT_COUNT] = {
#define X(name, text) text,
    BARROW_WAITS(X)
#undef X
};

static uint64_t word_at(const struct memory *memory, uint64_t address) {
    uint64_t word;
    return memory->read(memory, address, &word, sizeof word) ? word : 0;
}

enum layout_match layout_read_header(const struct memory *file, struct layout_header *header) {
    *header = (struct layout_header){0};
    if (!file->read(file, 0, header, offsetof(struct layout_header, started_at)) ||
        header->magic != BARROW_LAYOUT_MAGIC)
        return LAYOUT_DAMAGED;
    if (header->version != BARROW_LAYOUT_VERSION) return LAYOUT_OTHER_VERSION;
    return file->read(file, 0, header, sizeof *header) ? LAYOUT_OURS : LAYOUT_DAMAGED;
}

/* A process that was stopped while writing never finishes, so the last try stands, torn or not. */
bool layout_read_summary(const struct memory *file, struct barrow_summary *summary) {
    for (int tries = 0; tries < SUMMARY_TRIES; tries++) {
        uint64_t sequence = word_at(file, IN_STATUS(sequence));
        if (!file->read(file, IN_STATUS(summary), summary, sizeof *summary)) return false;
        if (sequence % 2 == 0 && sequence == word_at(file, IN_STATUS(sequence))) break;
        sched_yield();
    }
    if (summary->maxprocs > BARROW_MAX_PS) summary->maxprocs = BARROW_MAX_PS;
    if (summary->bound_count > BARROW_MAX_BOUNDS) summary->bound_count = BARROW_MAX_BOUNDS;
    for (size_t i = 0; i < BARROW_MAX_PS; i++)
        if (summary->ps[i].state > BARROW_P_IN_CALL) summary->ps[i].state = BARROW_P_IDLE;
    for (size_t i = 0; i < BARROW_MAX_BOUNDS; i++)
        summary->bounds[i].name[sizeof summary->bounds[i].name - 1] = '\0';
    return true;
}

uint64_t layout_next_event(const struct memory *file) {
    return word_at(file, IN_STATUS(events_begun));
}

static bool event_is_valid(const struct barrow_event *event) {
    return event->kind <= BARROW_EVENT_STEAL && event->p >= -1 && event->p < BARROW_MAX_PS &&
           (event->kind != BARROW_EVENT_PARK || event->detail < BARROW_WAIT_COUNT);
}

size_t layout_read_events(const struct memory *file, uint64_t *next, struct barrow_event *events,
                          size_t most, uint64_t *lost) {
    uint64_t begun = layout_next_event(file);
    if (begun <= *next) return 0;
    if (begun - *next > BARROW_TRACE_EVENTS) {
        /* The oldest are about to be overwritten too. */
        uint64_t resume = begun - BARROW_TRACE_EVENTS / 2;
        *lost += resume - *next;
        *next = resume;
    }
    uint64_t first = *next, slot = first % BARROW_TRACE_EVENTS, count = begun - first;
    if (count > BARROW_TRACE_EVENTS - slot) count = BARROW_TRACE_EVENTS - slot;
    if (count > most) count = most;
    if (!file->read(file, IN_STATUS(events) + slot * sizeof *events, events,
                    count * sizeof *events))
        return 0;

    /* A slot that was claimed again during the copy may be torn, whatever its sequence says. */
    begun = layout_next_event(file);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++, ++*next) {
        bool overwritten = begun - *next > BARROW_TRACE_EVENTS;
        if (!overwritten && events[i].sequence <= *next) break; /* still being written */
        if (!overwritten && events[i].sequence == *next + 1 && event_is_valid(&events[i]))
            events[kept++] = events[i];
        else
            ++*lost;
    }
    return kept;
}

static bool accept_g(struct barrow_g *g) {
    if (g->state == BARROW_G_FREE || g->state > BARROW_G_WAITING) return false;
    if (g->wait >= BARROW_WAIT_COUNT) {
        if (g->state == BARROW_G_WAITING) return false;
        g->wait = 0;
    }
    if (g->state == BARROW_G_WAITING && g->wait == BARROW_WAIT_QUEUE &&
        g->wait_on >= BARROW_MAX_BOUNDS)
        g->wait_on = BARROW_BOUND_OTHER_FILES;
    if (g->bound >= BARROW_MAX_BOUNDS) g->bound = BARROW_BOUND_OTHER_FILES;
    g->name[sizeof g->name - 1] = '\0';
    return true;
}

bool layout_read_g(const struct memory *memory, uint64_t address, struct barrow_g *g) {
    return memory->read(memory, address, g, sizeof *g) && accept_g(g);
}

static bool spend(size_t *budget, size_t records) {
    if (records > *budget) return false;
    *budget -= records;
    return true;
}

/* False for a node that has been seen, which means that the list is a loop. */
static bool is_new(struct map *seen, uint64_t address) {
    size_t before = seen->count;
    map_insert(seen, &address, sizeof address);
    return seen->count > before;
}

static bool visit_chunk(const struct memory *memory, uint64_t address,
                        const struct barrow_chunk *chunk, g_visitor *visit, void *context) {
    struct barrow_g g;
    if (chunk->stride < sizeof g) return false;
    char *batch = allocate(BATCH_BYTES + sizeof g, 1);
    uint64_t stride = chunk->stride, per_batch = BATCH_BYTES / stride + 1;
    bool readable = true;
    for (uint64_t done = 0; readable && done < chunk->count; done += per_batch) {
        uint64_t count = chunk->count - done < per_batch ? chunk->count - done : per_batch;
        uint64_t start = address + chunk->first + done * stride;
        readable = memory->read(memory, start, batch, (count - 1) * stride + sizeof g);
        for (uint64_t i = 0; readable && i < count; i++) {
            memcpy(&g, batch + i * stride, sizeof g);
            if (accept_g(&g)) visit(context, start + i * stride, &g);
        }
    }
    free(batch);
    return readable;
}

bool layout_visit_gs(const struct memory *memory, uint64_t g_chunks, size_t *budget,
                     g_visitor *visit, void *context) {
    struct map seen = {0};
    struct barrow_chunk chunk;
    bool sound = memory->read(memory, g_chunks, &chunk.next, sizeof chunk.next);
    while (sound && chunk.next) {
        uint64_t address = chunk.next;
        sound = is_new(&seen, address) && memory->read(memory, address, &chunk, sizeof chunk) &&
                spend(budget, (size_t)chunk.count + 1) &&
                visit_chunk(memory, address, &chunk, visit, context);
    }
    map_clear(&seen);
    return sound;
}

static bool read_context(const struct memory *memory, uint64_t context,
                         struct barrow_registers *registers) {
    uint64_t saved[NGREG];
    if (!memory->read(memory, context + offsetof(ucontext_t, uc_mcontext.gregs), saved,
                      sizeof saved))
        return false;
    *registers = (struct barrow_registers){.rip = saved[REG_RIP],
                                           .rsp = saved[REG_RSP],
                                           .rbp = saved[REG_RBP],
                                           .rbx = saved[REG_RBX],
                                           .r12 = saved[REG_R12],
                                           .r13 = saved[REG_R13],
                                           .r14 = saved[REG_R14],
                                           .r15 = saved[REG_R15]};
    return true;
}

bool layout_visit_coroutines(const struct memory *memory, uint64_t first, size_t *budget,
                             coroutine_visitor *visit, void *context) {
    struct map seen = {0};
    struct barrow_coroutine coroutine = {.next = first};
    struct barrow_registers registers;
    bool sound = true;
    while (sound && coroutine.next) {
        sound = spend(budget, 1) && is_new(&seen, coroutine.next) &&
                memory->read(memory, coroutine.next, &coroutine, sizeof coroutine) &&
                coroutine.wait < BARROW_WAIT_COUNT &&
                read_context(memory, coroutine.context, &registers);
        if (sound) visit(context, &coroutine, &registers);
    }
    map_clear(&seen);
    return sound;
}
