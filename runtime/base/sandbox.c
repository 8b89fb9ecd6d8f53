#include "runtime/base/sandbox.h"

_Atomic uint8_t sandbox_verdicts[SANDBOX_CALLS];

void sandbox_note(long number, enum sandbox_verdict verdict) {
    _Atomic uint8_t *known = &sandbox_verdicts[number];
    uint8_t seen = *known;
    while (seen < verdict && !atomic_compare_exchange_weak(known, &seen, (uint8_t)verdict)) {
    }
}
