#include "runtime/core/g.h"

#include "runtime/base/options.h"
#include "runtime/base/pool.h"

enum { TID_BUCKETS = 1 << 14 };

_Alignas(CACHE_LINE) struct all_gs gs PER_PROCESS;
__attribute__((visibility("default"))) struct barrow_chunk *barrow_g_chunks PER_PROCESS;

static struct {
    struct pool pool;
    struct g **by_tid;
    int next_tid;
    uint64_t tids_given;
} table PER_PROCESS; /* gs.lock */

bool gs_start(void) {
    /* A random start keeps processes that share a mutex from taking each other for its owner. */
    uint64_t seed = cpu_ticks() + (uint64_t)runtime.pid;
    table.next_tid = G_TID_FIRST + (int)(random_next(&seed) % (G_TID_END - G_TID_FIRST));
    table.by_tid = pages_map(TID_BUCKETS * sizeof(struct g *));
    return table.by_tid;
}

void gs_stop(void) {
    if (table.by_tid) pages_unmap(table.by_tid, TID_BUCKETS * sizeof(struct g *));
    pool_destroy(&table.pool);
    barrow_g_chunks = NULL;
    memset(&table, 0, sizeof table);
    memset(&gs, 0, sizeof gs);
}

struct g *g_find(int tid) {
    struct g *g = table.by_tid[(unsigned)tid % TID_BUCKETS];
    while (g && g->record.tid != tid) g = g->next_by_tid;
    return g;
}

static int fresh_tid(void) {
    for (;;) {
        int tid = table.next_tid;
        table.next_tid = tid + 1 == G_TID_END ? G_TID_FIRST : tid + 1;
        if (table.tids_given++ < G_TID_END - G_TID_FIRST || !g_find(tid)) return tid;
    }
}

static void enroll(struct g *g) {
    struct g **bucket = &table.by_tid[(unsigned)g->record.tid % TID_BUCKETS];
    g->next_by_tid = *bucket;
    g->previous_by_tid = bucket;
    if (*bucket) (*bucket)->previous_by_tid = &g->next_by_tid;
    *bucket = g;
    STORE(gs.count, PEEK(gs.count) + 1);
    STORE(gs.started, PEEK(gs.started) + 1);
    if (PEEK(gs.count) > PEEK(gs.peak)) STORE(gs.peak, PEEK(gs.count));
}

/* All but the registers, which its creator fills. */
static void clear(struct g *g) {
    size_t begin = sizeof g->record.registers,
           gap = offsetof(struct g, vectors) + VECTORS_CLEARED_SIZE;
    size_t resume = offsetof(struct g, vectors) + sizeof g->vectors;
    memset((char *)g + begin, 0, gap - begin);
    memset((char *)g + resume, 0, runtime.g_size - resume);
}

struct g *g_create(int tid) {
    lock(&gs.lock);
    struct g *g = pool_take(&table.pool, runtime.g_size);
    if (g) {
        barrow_g_chunks = table.pool.chunks;
        clear(g);
        g->record.tid = tid ? tid : fresh_tid();
        g->record.state = BARROW_G_RUNNABLE;
        g->record.created_at = (uint64_t)PEEK(clock_coarse);
        g->deadline = NEVER;
        if (tid) gs.first = g;
        enroll(g);
    }
    unlock(&gs.lock);
    return g;
}

void g_withdraw(struct g *g) {
    *g->previous_by_tid = g->next_by_tid;
    if (g->next_by_tid) g->next_by_tid->previous_by_tid = g->previous_by_tid;
    if (gs.first == g) gs.first = NULL;
    STORE(gs.count, PEEK(gs.count) - 1);
}

void g_free(struct g *g) {
    g->record.state = BARROW_G_FREE;
    vectors_drop(&g->vectors);
    lock(&gs.lock);
    pool_give(&table.pool, g);
    unlock(&gs.lock);
}

struct g *gs_visit(bool (*visit)(struct g *g, void *), void *argument) {
    uint32_t left = gs.count;
    /* From the newest tid down, since that is where most of them are. */
    for (unsigned i = 1; i <= TID_BUCKETS && left; i++)
        for (struct g *g = table.by_tid[((unsigned)table.next_tid - i) % TID_BUCKETS]; g;
             g = g->next_by_tid, left--)
            if (visit(g, argument)) return g;
    return NULL;
}
