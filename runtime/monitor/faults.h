/* sysmon's dealings with Ms that sleep without notice, mostly in page faults; see core/grip.h.
 *
 * An M whose CPU clock stands still may only be waiting for a processor, and another M would be the
 * wrong cure for that. So sysmon is patient, until an M reports faults that waited, or the Ms
 * that it has replaced fail to come back. */
#pragma once
#include "runtime/base/clock.h"

/* How long an M may keep a P that others want, while using no CPU time. */
nanos faults_patience(void);

void faults_note_taken(nanos now);

/* Whether a P was taken just now, so that sysmon should look often. */
bool faults_are_frequent(nanos now);

/* At each look: watches the Ms that have no P. */
void faults_watch(nanos now);
