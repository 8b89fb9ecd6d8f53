#pragma once
#include "interpose/task/options.h"

/* Filled by the wrapper of pthread_create while it runs, and read from behind the gate. */
extern __thread struct creation creation __attribute__((tls_model("initial-exec")));
