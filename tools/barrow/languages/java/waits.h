/* What a Java thread is waiting for. */
#pragma once
#include "languages/java/frames.h"
#include "languages/java/threads.h"

struct language_wait java_wait_of(struct java *java, uint64_t thread,
                                  const struct java_frames *frames,
                                  const struct native_thread *native);
