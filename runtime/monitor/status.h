/* The scheduler's figures: for the barrow command, for barrow_stats, and as lines in the log. */
#pragma once
#include "barrow_layout.h"
#include "runtime/base/clock.h"

void status_start(void);
void status_publish(nanos now);

/* In a fork child. */
void status_unmap(void);

/* Fills all but `ps` and `bounds`. */
void status_count(struct barrow_summary *summary);

void status_log_summary(void);
void status_log_schedtrace(nanos now);
