/* interpose: what each system call means when threads are Gs. This header is all that the shim
 * calls. The files beside it start the layer and lead each call to its handler, so they may use
 * every folder of interpose/.
 *
 * A call has the result that it would have on Linux, or the documentation says why it cannot. */
#pragma once
#include "interpose/task/options.h"
#include "runtime/sched/sched.h"

/* Makes the calling thread, which blocks every signal and had `mask`, the first G. Returns NULL, or
 * why not, with nothing changed. */
const char *interpose_start(const struct interpose_options *options,
                            struct runtime_options *scheduler, uint64_t mask);

/* The last step of starting. From here on the caller may be preempted, as the program may. */
void interpose_open_signals(void);

/* The current G has made the system call in its registers. Returns the G to run next. */
struct g *interpose_call(struct g *g);
