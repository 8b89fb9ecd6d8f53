#include "verdict/verdict.h"

#include "report/findings.h"

struct verdict verdict_of(struct snapshot *snapshot) {
    struct verdict verdict = {0};
    struct findings findings = findings_of(snapshot);
    struct diagnosis *first = APPEND(verdict.all, verdict.count);
    *first = (struct diagnosis){.kind = "unknown", .text = "No cause stands out.", .advice = ""};
    if (findings.count == 0) return verdict;
    const struct finding *gravest = &findings.all[0];
    *first =
        (struct diagnosis){gravest->kind, gravest->text, gravest->advice, gravest->count, 0, 0};
    return verdict;
}
