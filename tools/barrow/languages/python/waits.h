/* What a Python thread that sleeps on a futex is waiting for. */
#pragma once
#include "languages/python/frames.h"
#include "languages/python/threads.h"

struct language_wait python_wait_of(struct python *python, const struct python_thread *thread,
                                    const struct python_frames *frames,
                                    const struct native_thread *native);
