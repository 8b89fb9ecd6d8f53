#include "interpose/file/links.h"

#include "runtime/base/text.h"

enum { FILLING = 4, MOST_LINKS = 8, REMEMBERED = 64 };

#define SLOW_WALK (20 * MILLISECOND)
#define REST_AFTER_SLOW_WALK SECOND

static struct {
    _Atomic uint64_t plain[REMEMBERED]; /* folders that led nowhere else during this second */
    _Atomic nanos resting_until[UINT8_MAX + 1];
} links PER_PROCESS;

static uint64_t key_of_folder(const char *path) {
    uint64_t hash = (uint64_t)(PEEK(clock_coarse) / SECOND), key = 0;
    for (; *path; path++) {
        hash = (hash ^ (unsigned char)*path) * 0x100000001b3;
        if (*path == '/') key = hash | 1UL << 63;
    }
    return key;
}

/* Replaces the first folder that is a link on that filesystem. False if there is none. */
static bool replace_link(char path[PATH_KEPT], uint8_t bound) {
    char target[PATH_KEPT], whole[PATH_KEPT];
    for (size_t name = 0, end = 0; path[end]; end++) {
        if (path[end] != '/') continue;
        path[end] = '\0';
        long length = end > name && mounts_bound_of_path(path) == bound
                          ? sys(SYS_readlink, path, target, sizeof target - 1)
                          : 0;
        path[end] = '/';
        if (length > 0) {
            struct text text = {whole, sizeof whole, 0};
            target[length] = path[target[0] == '/' ? 0 : name] = '\0';
            text_add(&text, "%s%s/%s", target[0] == '/' ? "" : path, target, path + end + 1);
            memcpy(path, whole, sizeof whole);
            return true;
        }
        name = end + 1;
    }
    return false;
}

uint8_t links_follow(const char *path, uint8_t bound) {
    const struct bound *own = &bounds.all[bound];
    if (LIKELY(PEEK(own->blocked) < FILLING && !PEEK(own->queued))) return bound;
    uint64_t key = key_of_folder(path);
    _Atomic uint64_t *plain = &links.plain[key % REMEMBERED];
    if (!key || PEEK(*plain) == key || PEEK(clock_coarse) < PEEK(links.resting_until[bound]))
        return bound;

    char followed[PATH_KEPT];
    memcpy(followed, path, strlen(path) + 1);
    nanos began = clock_now();
    uint8_t found = bound;
    for (int count = 0; found == bound && count < MOST_LINKS && replace_link(followed, bound);
         count++)
        found = mounts_bound_of_path(followed);
    if (found != bound) return found;
    STORE(*plain, key);
    if (clock_now() - began > SLOW_WALK)
        STORE(links.resting_until[bound], began + REST_AFTER_SLOW_WALK);
    return bound;
}
