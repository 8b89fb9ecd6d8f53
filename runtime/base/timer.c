#include "runtime/base/timer.h"

static struct timer *meld(struct timer *a, struct timer *b) {
    if (!a || !b) return a ? a : b;
    struct timer *parent = b->when < a->when ? b : a, *child = parent == a ? b : a;
    child->next = parent->child;
    if (child->next) child->next->previous = child;
    child->previous = parent;
    parent->child = child;
    return parent;
}

/* Melds siblings in pairs from the left, and then the pairs from the right. */
static struct timer *meld_siblings(struct timer *sibling) {
    struct timer *pairs = NULL, *root = NULL;
    while (sibling) {
        struct timer *second = sibling->next, *rest = second ? second->next : NULL;
        struct timer *pair = meld(sibling, second);
        pair->next = pairs;
        pairs = pair;
        sibling = rest;
    }
    while (pairs) {
        struct timer *pair = pairs;
        pairs = pair->next;
        root = meld(root, pair);
    }
    return root;
}

static void set_root(struct timer_heap *heap, struct timer *root) {
    heap->root = root;
    STORE(heap->earliest, root ? root->when : 0);
}

static void remove_locked(struct timer_heap *heap, struct timer *timer) {
    struct timer *orphans = meld_siblings(timer->child);
    if (timer == heap->root) {
        set_root(heap, orphans);
    } else {
        struct timer *previous = timer->previous;
        *(previous->child == timer ? &previous->child : &previous->next) = timer->next;
        if (timer->next) timer->next->previous = previous;
        set_root(heap, meld(heap->root, orphans));
    }
    RELEASE(timer->heap, NULL); /* pairs with timer_disarm, which may then arm it elsewhere */
}

void timer_arm(struct timer_heap *heap, struct timer *timer, nanos when) {
    ASSERT(!timer->heap);
    timer->when = MAX(when, 1);
    timer->child = NULL;
    lock(&heap->lock);
    STORE(timer->heap, heap);
    set_root(heap, meld(heap->root, timer));
    unlock(&heap->lock);
}

APART void timer_disarm(struct timer *timer) {
    struct timer_heap *heap = ACQUIRE(timer->heap);
    if (!heap) return;
    lock(&heap->lock);
    if (PEEK(timer->heap)) remove_locked(heap, timer);
    unlock(&heap->lock);
}

struct timer *timers_take_due(struct timer_heap *heap, nanos now) {
    if (timers_earliest(heap) > now) return NULL;
    lock(&heap->lock);
    struct timer *due = heap->root && heap->root->when <= now ? heap->root : NULL;
    if (due) remove_locked(heap, due);
    unlock(&heap->lock);
    return due;
}
