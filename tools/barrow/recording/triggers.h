/* When the recorder takes a look: a verdict and every stack. A look costs far more than a reading,
 * so each trigger fires once for one event, and all draw on an allowance of CPU time. */
#pragma once
#include "monitor/census.h"

/* In rising order of urgency. */
#define TRIGGERS(X)                                                                                \
    X(NONE, "")                                                                                    \
    X(FOLLOW_UP, "follow-up")                                                                      \
    X(OLD_WAIT, "old-wait")                                                                        \
    X(START, "start")                                                                              \
    X(DOUBLED, "doubled")                                                                          \
    X(CAP, "cap")                                                                                  \
    X(ABOVE, "above")

enum trigger {
#define X(name, text) TRIGGER_##name,
    TRIGGERS(X)
#undef X
};

struct cause {
    enum trigger trigger;
    char text[160]; /* completes "Saved because ..." */
};

const char *trigger_name(enum trigger trigger);

struct triggers {
    unsigned above; /* 0: no such trigger */
    bool is_above;
    unsigned fewest; /* threads since they last doubled */
    uint64_t refused;
    int64_t cap_is_news_at;
    struct known_crowd *known; /* those whose old waits have been looked at */
    size_t known_count;
    int64_t follow_up_at, follow_up_delay;
    int64_t allowance, allowance_at;
    struct cause pending;
};

/* Times are by any one clock. */
void triggers_start(struct triggers *triggers, unsigned above, bool look_at_once, int64_t now);
void triggers_clear(struct triggers *triggers);

/* `refused` counts the threads that BARROW_MAXGS has not let start. */
void triggers_see_threads(struct triggers *triggers, unsigned threads, uint64_t refused,
                          int64_t now);
void triggers_see_census(struct triggers *triggers, const struct census *census, int64_t now);

/* The cause of the look that is due and can be afforded, if any. It stays in `pending` until the
 * look begins. */
enum trigger triggers_due(struct triggers *triggers, int64_t now);
struct cause triggers_begin_look(struct triggers *triggers);
void triggers_end_look(struct triggers *triggers, enum trigger trigger, bool found_trouble,
                       int64_t cpu_time, int64_t now);
