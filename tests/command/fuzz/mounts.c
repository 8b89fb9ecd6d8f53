/* The input is a mount table, and also a path to look up in it. */
#include "target/mounts.h"

#include <stdlib.h>
#include <string.h>

static void require_showable(const char *text) {
    for (; *text; text++)
        if ((unsigned char)*text < ' ') abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    struct mounts mounts = {0};
    if (size == 0) return 0;
    FILE *table = fmemopen((void *)bytes, size, "r");
    mounts_parse(&mounts, table);
    fclose(table);
    char *path = strndup((const char *)bytes, size);
    mount_by_prefix(&mounts, path);
    free(path);
    for (struct mount *mount = mounts.all; mount < mounts.all + mounts.count; mount++) {
        require_showable(mount->name);
        require_showable(mount->type);
        if (!mount_by_prefix(&mounts, mount->path)) abort();
    }
    for (size_t i = 0; i < mounts.count; i++) free(mounts.all[i].path);
    free(mounts.all);
    return 0;
}
