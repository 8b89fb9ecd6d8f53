#include "verdict/cases.h"

struct case_made *case_add(struct cases *cases, const char *kind, size_t count, const char *text,
                           const char *advice) {
    struct case_made *made = APPEND(cases->all, cases->count);
    *made = (struct case_made){
        {kind, text, advice, count, NULL, 0}, PART(text), PART(text), count, false};
    return made;
}

struct link *link_add(struct diagnosis *diagnosis, const struct group *threads, const char *text,
                      const char *target) {
    struct link *link = APPEND(diagnosis->chain, diagnosis->link_count);
    *link = (struct link){.text = text, .target = target};
    if (threads) link->threads = *threads;
    return link;
}
