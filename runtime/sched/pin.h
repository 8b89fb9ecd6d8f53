/* Locked Gs, as by Go's LockOSThread: a G and an M that run only each other. Such a G still gives
 * up its P when it waits. It is locked for as long as any of its reasons holds. */
#pragma once
#include "runtime/core/park.h"

enum pin_result {
    PIN_HERE,  /* it is locked to the calling M */
    PIN_MOVE,  /* it is locked to another, and its step must return STEP_MOVE */
    PIN_LATER, /* threads are at their limit */
};

/* Locks the current G. BARROW_LOCK_ASKED nests. */
enum pin_result pin_self(struct g *g, enum barrow_lock reason);
void pin_release(struct g *g, enum barrow_lock reason);

/* Locks any G, and returns its M's tid, or minus ESRCH or EAGAIN. The G moves there before it next
 * runs the program. */
long pin_other(int tid, enum barrow_lock reason);

/* The scheduling policy of that G's M may have changed. */
void pin_note_priority(int tid);

/* Gives a new G an M with the kernel state of the calling one. */
bool pin_inherit(struct g *child, const struct g *parent);

/* The reasons that a new thread inherits. */
enum { PIN_INHERITED = BARROW_LOCK_SCHEDULING | BARROW_LOCK_STATE | BARROW_LOCK_FILE_TABLE };

/* For the scheduler: the G has exited; its M has been dismissed. */
void pin_release_all(struct g *g);
NORETURN void pin_retire(struct m *m);
