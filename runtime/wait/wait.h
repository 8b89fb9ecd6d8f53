/* runtime/wait: the two ways to wait for the kernel without keeping a P. In the netpoller a G waits
 * for a descriptor, and holds no M. In a hand-off it makes a blocking call on its M, and the P goes
 * on without them; bounds limit how many Ms are blocked so. It uses runtime/core and below.
 *
 * Every G that waits here is either findable by the event that it waits for, or counted against a
 * bound. Some Ms are always left over to run Gs. */
#pragma once
#include "runtime/wait/handoff.h"
#include "runtime/wait/netpoll.h"
