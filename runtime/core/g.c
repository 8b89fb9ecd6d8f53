/* Starting and ending a thread touch only what belongs to its P, and the bucket of its tid.
 *
 * Each P has a cache: free Gs, a block of tids, and its part of the counts. A block's buckets lie
 * together, so Ps do not share their lines. The cache has a lock all the same, since an M may have
 * no P, or may have lost it without knowing. Free Gs pass between caches in batches. */
#include "runtime/core/g.h"

#include "runtime/base/pool.h"
#include "runtime/core/p.h"

enum { TID_BUCKETS = 1 << 14, TID_BLOCK = 256, BATCH = 32 };
enum { TID_BLOCKS = (G_TID_END - G_TID_FIRST) / TID_BLOCK };

_Alignas(CACHE_LINE) struct all_gs gs PER_PROCESS;
__attribute__((visibility("default"))) struct barrow_chunk *barrow_g_chunks PER_PROCESS;

struct bucket {
    struct lock lock;
    struct g *first;
};

struct cache {
    _Alignas(CACHE_LINE) struct lock lock;
    struct pool free; /* it never grows by itself */
    uint32_t free_count;
    int next_tid; /* at a multiple of TID_BLOCK it needs another block */
    _Atomic uint64_t started, ended;
};

static struct {
    struct bucket *buckets;
    struct cache *caches;
    _Atomic uint32_t caches_used;

    _Alignas(CACHE_LINE) _Atomic uint64_t next_block;
    struct lock lock; /* guards the pool */
    struct pool pool;
} table PER_PROCESS;

enum { TABLE_SIZE = TID_BUCKETS * sizeof(struct bucket) + BARROW_MAX_PS * sizeof(struct cache) };

bool gs_start(void) {
    /* A random start keeps processes that share a mutex from taking each other for its owner. */
    uint64_t seed = cpu_ticks() + (uint64_t)runtime.pid;
    table.next_block = random_next(&seed) % TID_BLOCKS;
    table.buckets = pages_map(TABLE_SIZE);
    if (table.buckets) table.caches = (struct cache *)(table.buckets + TID_BUCKETS);
    return table.buckets;
}

void gs_stop(void) {
    if (table.buckets) pages_unmap(table.buckets, TABLE_SIZE);
    pool_destroy(&table.pool);
    barrow_g_chunks = NULL;
    memset(&table, 0, sizeof table);
    memset(&gs, 0, sizeof gs);
}

static struct cache *own_cache(void) {
    const struct p *p = m_self()->p;
    uint32_t index = p ? (uint32_t)p->id : 0, used = PEEK(table.caches_used);
    while (UNLIKELY(used <= index) &&
           !atomic_compare_exchange_weak(&table.caches_used, &used, index + 1)) {
    }
    return &table.caches[index];
}

uint64_t gs_started(void) {
    uint64_t started = 0;
    for (uint32_t i = 0; i < table.caches_used; i++) started += table.caches[i].started;
    return started;
}

/* In this order, a G that is counted as ended is also counted as started. */
uint32_t gs_count(void) {
    uint64_t ended = 0;
    for (uint32_t i = 0; i < table.caches_used; i++) ended += table.caches[i].ended;
    return (uint32_t)(gs_started() - ended);
}

static struct bucket *bucket_of(int tid) { return &table.buckets[(unsigned)tid % TID_BUCKETS]; }

static struct g *find(const struct bucket *bucket, int tid) {
    struct g *g = bucket->first;
    while (g && g->record.tid != tid) g = g->next_by_tid;
    return g;
}

struct g *g_lock(int tid) {
    struct bucket *bucket = bucket_of(tid);
    lock(&bucket->lock);
    struct g *g = find(bucket, tid);
    if (!g) unlock(&bucket->lock);
    return g;
}

void g_lock_own(const struct g *g) { lock(&bucket_of(g->record.tid)->lock); }
void g_unlock(const struct g *g) { unlock(&bucket_of(g->record.tid)->lock); }

static int take_tid(struct cache *cache) {
    if (UNLIKELY(cache->next_tid % TID_BLOCK == 0))
        cache->next_tid = G_TID_FIRST + (int)(table.next_block++ % TID_BLOCKS) * TID_BLOCK;
    return cache->next_tid++;
}

/* False if tids have come round, and this one is still in use. */
static bool enroll(struct g *g, int tid) {
    struct bucket *bucket = bucket_of(tid);
    lock(&bucket->lock);
    bool is_free = PEEK(table.next_block) < TID_BLOCKS || !find(bucket, tid);
    if (is_free) {
        g->record.tid = tid;
        g->next_by_tid = bucket->first;
        g->previous_by_tid = &bucket->first;
        if (bucket->first) bucket->first->previous_by_tid = &g->next_by_tid;
        bucket->first = g;
    }
    unlock(&bucket->lock);
    return is_free;
}

/* All but the registers, which its creator fills. */
static void clear(struct g *g) {
    size_t begin = sizeof g->record.registers,
           gap = offsetof(struct g, vectors) + VECTORS_CLEARED_SIZE;
    size_t resume = offsetof(struct g, vectors) + sizeof g->vectors;
    memset((char *)g + begin, 0, gap - begin);
    memset((char *)g + resume, 0, ROUND_UP(runtime.g_cleared - resume, 16));
}

/* Memory that has never been a G is taken one at a time, so a growing count always comes here, and
 * this is where the peak is noted. */
static APART void refill(struct cache *cache) {
    lock(&table.lock);
    do {
        void *g = pool_take(&table.pool, runtime.g_size);
        if (!g) break;
        pool_give(&cache->free, g);
    } while (++cache->free_count < BATCH && table.pool.free);
    barrow_g_chunks = table.pool.chunks;
    if (cache->free_count) STORE(gs.peak, MAX(PEEK(gs.peak), gs_count() + 1));
    unlock(&table.lock);
}

static APART void spill(struct cache *cache) {
    lock(&table.lock);
    for (; cache->free_count > BATCH; cache->free_count--)
        pool_give(&table.pool, pool_take(&cache->free, runtime.g_size));
    unlock(&table.lock);
}

static COLD void enroll_again(struct g *g, struct cache *cache) {
    lock(&cache->lock);
    while (!enroll(g, take_tid(cache))) {
    }
    unlock(&cache->lock);
}

struct g *g_create(int tid) {
    struct cache *cache = own_cache();
    struct g *g = NULL;
    bool is_first = tid;
    lock(&cache->lock);
    if (UNLIKELY(!cache->free_count)) refill(cache);
    if (LIKELY(cache->free_count)) {
        cache->free_count--;
        g = pool_take(&cache->free, runtime.g_size);
        if (!is_first) tid = take_tid(cache);
        RELEASE(cache->started, PEEK(cache->started) + 1); /* pairs with gs_count */
    }
    unlock(&cache->lock);
    if (!g) return NULL;
    clear(g);
    g->record.state = BARROW_G_RUNNABLE;
    g->record.created_at = (uint64_t)PEEK(clock_coarse);
    g->deadline = NEVER;
    if (is_first) gs.first = g;
    if (UNLIKELY(!enroll(g, tid))) enroll_again(g, cache);
    return g;
}

/* Of two Gs that end at once, at least one sees that the other has. */
bool g_withdraw(struct g *g) {
    g_lock_own(g);
    *g->previous_by_tid = g->next_by_tid;
    if (g->next_by_tid) g->next_by_tid->previous_by_tid = g->previous_by_tid;
    if (PEEK(gs.first) == g) gs.first = NULL;
    g_unlock(g);
    own_cache()->ended++;
    return !gs.first && gs_count() == 0;
}

void g_free(struct g *g) {
    struct cache *cache = own_cache();
    g->record.state = BARROW_G_FREE;
    vectors_drop(&g->vectors);
    lock(&cache->lock);
    pool_give(&cache->free, g);
    if (UNLIKELY(++cache->free_count == 2 * BATCH)) spill(cache);
    unlock(&cache->lock);
}

static bool visit_if_alive(struct g *g, bool (*visit)(struct g *g, void *), void *argument) {
    if (g->record.state == BARROW_G_FREE) return false;
    int tid = *(volatile int32_t *)&g->record.tid;
    struct bucket *bucket = bucket_of(tid);
    lock(&bucket->lock);
    bool stops = find(bucket, tid) == g && visit(g, argument);
    unlock(&bucket->lock);
    return stops;
}

struct g *gs_visit(bool (*visit)(struct g *g, void *), void *argument) {
    lock(&table.lock);
    struct pool pool = table.pool;
    unlock(&table.lock);
    for (struct barrow_chunk *chunk = pool.chunks; chunk; chunk = (void *)chunk->next) {
        char *item = (char *)chunk + chunk->first;
        char *end = chunk == pool.chunks ? pool.fresh : item + (size_t)chunk->count * chunk->stride;
        for (; item < end; item += chunk->stride)
            if (visit_if_alive((struct g *)item, visit, argument)) return (struct g *)item;
    }
    return NULL;
}
