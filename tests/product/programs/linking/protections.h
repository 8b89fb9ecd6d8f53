#pragma once
#include "check.h"

static inline void check_no_page_is_writable_and_executable(void) {
    char line[4096];
    FILE *maps = fopen("/proc/self/maps", "r");
    CHECK(maps != NULL);
    while (fgets(line, sizeof line, maps))
        if (strstr(line, " rwx")) FAIL("writable and executable: %s", line);
    fclose(maps);
}
