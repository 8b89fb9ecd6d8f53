/* A doubly linked queue of embedded links. Zeros are an empty list. */
#pragma once
#include "runtime/base/base.h"

struct link {
    struct link *next, *previous;
};

struct list {
    struct link *first, *last;
};

static inline void list_append(struct list *list, struct link *link) {
    *link = (struct link){NULL, list->last};
    *(list->last ? &list->last->next : &list->first) = link;
    list->last = link;
}

static inline void list_prepend(struct list *list, struct link *link) {
    *link = (struct link){list->first, NULL};
    *(list->first ? &list->first->previous : &list->last) = link;
    list->first = link;
}

static inline void list_remove(struct list *list, struct link *link) {
    *(link->previous ? &link->previous->next : &list->first) = link->next;
    *(link->next ? &link->next->previous : &list->last) = link->previous;
}

static inline struct link *list_pop(struct list *list) {
    struct link *link = list->first;
    if (link) list_remove(list, link);
    return link;
}

static inline void *link_owner(struct link *link, size_t offset) {
    return link ? (char *)link - offset : NULL;
}

/* The structure that a link is part of, or NULL for NULL. */
#define OWNER(link, type, field) ((type *)link_owner(link, offsetof(type, field)))

/* The body must not remove the item. */
#define FOR_EACH(item, list, type, field)                                                          \
    for (type *item = OWNER((list)->first, type, field); item;                                     \
         (item) = OWNER((item)->field.next, type, field))
