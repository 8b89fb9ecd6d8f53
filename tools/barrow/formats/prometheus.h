/* Prometheus's text format, on stdout. */
#pragma once
#include "monitor/metrics.h"

void prometheus_print(const struct survey *surveys, size_t count);
