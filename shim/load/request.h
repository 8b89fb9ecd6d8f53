#pragma once
#include "interpose/task/request.h"

/* Takes an enum request or an enum barrow_request. Unless barrow is active it does nothing, and
 * returns 0. It keeps errno, and is safe in a signal handler. */
long request(int request, long number, void *pointer);
