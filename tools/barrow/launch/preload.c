#include "launch/preload.h"

#include "base/text.h"

#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#define LIBRARY "libbarrow.so"

const char *preload_own_path(void) {
    return realpath("/proc/self/exe", NULL) ?: realpath((const char *)getauxval(AT_EXECFN), NULL);
}

const char *preload_find_library(void) {
    static const char *const folders[] = {".", BARROW_BIN_TO_LIB};
    const char *self = preload_own_path();
    for (size_t i = 0; self && i < COUNT_OF(folders); i++) {
        int length = (int)(text_basename(self) - self);
        const char *path = realpath(formatted("%.*s%s/" LIBRARY, length, self, folders[i]), NULL);
        if (path && access(path, R_OK) == 0) return path;
    }
    return NULL;
}

void environment_list_add(const char *variable, const char *item, bool at_front) {
    const char *list = getenv(variable);
    if (list && *list) item = formatted("%s:%s", at_front ? item : list, at_front ? list : item);
    setenv(variable, item, true);
}

/* Two copies of barrow in one process would fight. */
static bool is_preloaded(void) {
    char *list = formatted("%s", getenv("LD_PRELOAD") ?: "");
    for (const char *item; (item = strsep(&list, " :"));)
        if (!strcmp(text_basename(item), LIBRARY) &&
            (!strchr(item, '/') || access(item, R_OK) == 0))
            return true;
    return false;
}

/* It goes last, since a sanitizer's runtime insists on being first. */
const char *preload_add_library(void) {
    if (is_preloaded()) return NULL;
    const char *library = preload_find_library();
    if (!library)
        return LIBRARY " is neither beside this command nor in " BARROW_BIN_TO_LIB
                       " from it; build or install barrow again";
    if (strchr(library, ':') || (strchr(library, ' ') && strchr(library, ';')))
        return text_format(
            "the loader cannot be given the path %s; move barrow to one with no colon or semicolon",
            library);
    /* LD_PRELOAD has no way to quote a space, but LD_LIBRARY_PATH allows one. */
    if (strchr(library, ' ')) {
        const char *name = text_basename(library);
        environment_list_add("LD_LIBRARY_PATH",
                             formatted("%.*s", (int)(name - 1 - library), library), false);
        library = name;
    }
    environment_list_add("LD_PRELOAD", library, false);
    return NULL;
}
