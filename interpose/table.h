/* What kind of call each number is. calls.def has the rows. */
#pragma once
#include "interpose/arch/arch.h"
#include "interpose/task/task.h"

void call_kinds_start(void);
const struct call_kind *call_kind_find(const struct thread *t);
const char *call_name(long number);
