/* A set of small numbers that needs no lock. Whoever removes a number owns what it stands for.
 * Every operation is sequentially consistent, a word at a time. Zeros are the empty set. */
#pragma once
#include "runtime/base/base.h"

enum { ID_SET_SIZE = 256, ID_SET_WORDS = ID_SET_SIZE / 64 };

struct id_set {
    _Atomic uint64_t words[ID_SET_WORDS];
};

/* From `first` up to but without `end`. */
struct id_range {
    unsigned first, end;
};

#define ALL_IDS ((struct id_range){0, ID_SET_SIZE})

static inline void id_set_add(struct id_set *set, unsigned id) {
    set->words[id / 64] |= 1UL << id % 64;
}

static inline bool id_set_has(struct id_set *set, unsigned id) {
    return set->words[id / 64] >> id % 64 & 1;
}

/* False if it was not there. */
static inline bool id_set_remove(struct id_set *set, unsigned id) {
    uint64_t bit = 1UL << id % 64;
    return id_set_has(set, id) && (atomic_fetch_and(&set->words[id / 64], ~bit) & bit);
}

static inline bool id_set_any(struct id_set *set) {
    uint64_t any = 0;
    for (unsigned word = 0; word < ID_SET_WORDS; word++) any |= set->words[word];
    return any;
}

static inline uint64_t id_set_word_within(struct id_set *set, unsigned word,
                                          struct id_range range) {
    uint64_t bits = set->words[word];
    if (word == range.first / 64) bits &= ~0UL << range.first % 64;
    return word == range.end / 64 ? bits & ~(~0UL << range.end % 64) : bits;
}

static inline unsigned id_set_count(struct id_set *set, struct id_range range) {
    unsigned count = 0;
    for (unsigned word = range.first / 64; word * 64 < range.end; word++)
        for (uint64_t bits = id_set_word_within(set, word, range); bits; bits &= bits - 1) count++;
    return count;
}

/* Removes the lowest number within the range and returns it, or -1. */
static inline int id_set_take(struct id_set *set, struct id_range range) {
    for (unsigned word = range.first / 64; word * 64 < range.end; word++) {
        for (uint64_t bits; (bits = id_set_word_within(set, word, range));) {
            unsigned id = word * 64 + (unsigned)__builtin_ctzl(bits);
            if (id_set_remove(set, id)) return (int)id;
        }
    }
    return -1;
}
