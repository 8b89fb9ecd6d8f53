#include "recording/triggers.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

/* The allowance grows by one part in THRIFT of the time that passes. Only the urgent triggers may
 * spend its second half, so that a restless but healthy program leaves some for an incident. */
#define FULL_ALLOWANCE (10 * SECOND)
#define LEAST_CHARGE (200 * MILLISECOND)
enum { THRIFT = 250 };

/* When threads have only just piled up, their waits are too young to judge. */
#define FIRST_FOLLOW_UP (3 * SECOND)
#define LATEST_FOLLOW_UP (3600 * SECOND)

/* What has been looked at is no news for this long. */
#define MEMORY (300 * SECOND)

enum { FEWEST_TO_DOUBLE = 4 };

/* An idle pool always has old waits, so only a crowd whose old waits have doubled is news. */
struct known_crowd {
    struct crowd crowd;
    int64_t seen_at; /* when it last had that many old waits */
};

const char *trigger_name(enum trigger trigger) {
    static const char *const names[] = {
#define X(name, text) text,
        TRIGGERS(X)
#undef X
    };
    return names[trigger];
}

PRINTF_LIKE(3)
static void fire(struct triggers *triggers, enum trigger trigger, const char *format, ...) {
    if (trigger <= triggers->pending.trigger) return;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(triggers->pending.text, sizeof triggers->pending.text, format, arguments);
    va_end(arguments);
    triggers->pending.trigger = trigger;
}

void triggers_start(struct triggers *triggers, unsigned above, bool look_at_once, int64_t now) {
    *triggers = (struct triggers){.above = above, .allowance = FULL_ALLOWANCE, .allowance_at = now};
    if (look_at_once) fire(triggers, TRIGGER_START, "the recording began");
}

void triggers_clear(struct triggers *triggers) { free(triggers->known); }

void triggers_see_threads(struct triggers *triggers, unsigned threads, uint64_t refused,
                          int64_t now) {
    unsigned above = triggers->above, fewest = triggers->fewest;
    if (above && threads > above && !triggers->is_above)
        fire(triggers, TRIGGER_ABOVE, "its %u threads were above %u", threads, above);
    triggers->is_above = threads > (triggers->is_above ? above - above / 10 : above);

    bool doubled = fewest && threads / 2 >= (fewest > FEWEST_TO_DOUBLE ? fewest : FEWEST_TO_DOUBLE);
    if (doubled) fire(triggers, TRIGGER_DOUBLED, "its threads went from %u to %u", fewest, threads);
    if (doubled || !fewest || threads < fewest) triggers->fewest = threads;

    if (refused > triggers->refused && fewest && now >= triggers->cap_is_news_at) {
        fire(triggers, TRIGGER_CAP, "BARROW_MAXGS refused a thread");
        triggers->cap_is_news_at = now + MEMORY;
    }
    triggers->refused = refused;
}

static struct known_crowd *recall(struct triggers *triggers, const struct crowd *crowd) {
    for (size_t i = 0; i < triggers->known_count; i++)
        if (crowd_is_same(&triggers->known[i].crowd, crowd)) return &triggers->known[i];
    return APPEND(triggers->known, triggers->known_count);
}

void triggers_see_census(struct triggers *triggers, const struct census *census, int64_t now) {
    for (const struct crowd *crowd = census->crowds; crowd < census->crowds + census->count;
         crowd++) {
        if (!crowd->old) continue;
        struct known_crowd *known = recall(triggers, crowd);
        bool is_news = crowd->old >= 2 * known->crowd.old;
        if (is_news)
            fire(triggers, TRIGGER_OLD_WAIT, "%u of \"%s\" had waited over %g s (%s)", crowd->old,
                 crowd->name, (double)census->old_age / SECOND, activity_names[crowd->activity]);
        if (is_news || now - known->seen_at >= MEMORY) known->crowd = *crowd;
        if (crowd->old >= known->crowd.old) known->seen_at = now;
    }
    size_t kept = 0;
    for (size_t i = 0; i < triggers->known_count; i++)
        if (now - triggers->known[i].seen_at < MEMORY) triggers->known[kept++] = triggers->known[i];
    triggers->known_count = kept;
}

enum trigger triggers_due(struct triggers *triggers, int64_t now) {
    triggers->allowance += (now - triggers->allowance_at) / THRIFT;
    triggers->allowance_at = now;
    if (triggers->allowance > FULL_ALLOWANCE) triggers->allowance = FULL_ALLOWANCE;
    if (triggers->follow_up_at && now >= triggers->follow_up_at)
        fire(triggers, TRIGGER_FOLLOW_UP, "an earlier look needed following up");
    enum trigger trigger = triggers->pending.trigger;
    int64_t reserve = trigger >= TRIGGER_DOUBLED ? 0 : FULL_ALLOWANCE / 2;
    /* The first look after an urgent one is the likeliest to name the cause. */
    if (triggers->follow_up_at && triggers->follow_up_delay == FIRST_FOLLOW_UP) reserve = 0;
    return triggers->allowance > reserve ? trigger : TRIGGER_NONE;
}

struct cause triggers_begin_look(struct triggers *triggers) {
    struct cause cause = triggers->pending;
    triggers->pending.trigger = TRIGGER_NONE;
    triggers->follow_up_at = 0;
    return cause;
}

void triggers_end_look(struct triggers *triggers, enum trigger trigger, bool found_trouble,
                       int64_t cpu_time, int64_t now) {
    triggers->allowance -= cpu_time > LEAST_CHARGE ? cpu_time : LEAST_CHARGE;
    int64_t delay = 4 * (triggers->follow_up_delay ?: FIRST_FOLLOW_UP);
    if (delay > LATEST_FOLLOW_UP) delay = LATEST_FOLLOW_UP;
    triggers->follow_up_delay = trigger >= TRIGGER_DOUBLED ? FIRST_FOLLOW_UP
                                : found_trouble            ? delay
                                                           : 0;
    if (triggers->follow_up_delay) triggers->follow_up_at = now + triggers->follow_up_delay;
}
