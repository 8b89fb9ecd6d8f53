/* Whether the loader will preload a library into a program. */
#pragma once
#include <stdbool.h>

struct obstacle {
    const char *text;     /* the cause and the remedy; NULL if there is none */
    bool refuses_library; /* its loader would complain of the library, or die of it */
};

/* Looks along PATH as execvp does, and through scripts to their interpreters. */
struct obstacle program_obstacle(const char *command);
bool program_exists(const char *command);
