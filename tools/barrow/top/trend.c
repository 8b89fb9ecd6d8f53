#include "top/trend.h"

#include <string.h>

#define STEP (10 * SECOND)

void trends_note(struct trends *trends, const struct census *census) {
    if (trends->count && census->taken_at - trends->past[trends->count - 1].taken_at < STEP) return;
    if (trends->count == TREND_STEPS) {
        census_clear(trends->past);
        memmove(trends->past, trends->past + 1, --trends->count * sizeof *trends->past);
    }
    struct census *copy = &trends->past[trends->count++];
    *copy = (struct census){.crowds = allocate(census->count, sizeof *census->crowds),
                            .count = census->count,
                            .taken_at = census->taken_at};
    if (census->count) memcpy(copy->crowds, census->crowds, census->count * sizeof *census->crowds);
}

long trends_growth(const struct trends *trends, const struct crowd *crowd) {
    const struct census *oldest = trends->past;
    for (size_t i = 0; i < oldest->count; i++)
        if (crowd_is_same(&oldest->crowds[i], crowd))
            return (long)crowd->count - (long)oldest->crowds[i].count;
    return crowd->count;
}
