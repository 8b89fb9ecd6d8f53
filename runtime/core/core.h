/* runtime/core: Gs, Ms and Ps, and how a G is parked, woken and interrupted. It uses runtime/base
 * and below, and does not decide what runs next.
 *
 * A G is on one M, on one queue, or parked. A P belongs to one M at most, and no more Gs use the
 * processor for long than there are Ps. */
#pragma once
#include "runtime/core/park.h"
#include "runtime/core/poke.h"
