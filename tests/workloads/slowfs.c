/* slowfs BACKING MOUNTPOINT MILLISECONDS: a slow disk. Mirrors BACKING (an absolute path) through
 * FUSE, each fsync taking MILLISECONDS, at most 256 of them at a time. Stays in the foreground and
 * unmounts on SIGTERM. Build with: pkg-config --cflags --libs fuse3 */
#define FUSE_USE_VERSION 31
#include "workload.h"
#include <errno.h>
#include <fcntl.h>
#include <fuse.h>

static int backing;
static long delay_ms;

static int status(long result) { return result < 0 ? -errno : (int)result; }
static const char *relative(const char *path) { return path[1] ? path + 1 : "."; }

static int slow_getattr(const char *path, struct stat *st, struct fuse_file_info *file) {
    return status(file ? fstat((int)file->fh, st) : fstatat(backing, relative(path), st, 0));
}

static int slow_create(const char *path, mode_t mode, struct fuse_file_info *file) {
    int fd = status(openat(backing, relative(path), file->flags, mode));
    file->fh = (uint64_t)fd;
    return fd < 0 ? fd : 0;
}

static int slow_open(const char *path, struct fuse_file_info *file) {
    return slow_create(path, 0, file);
}

static int slow_read(const char *path UNUSED, char *data, size_t size, off_t at,
                     struct fuse_file_info *file) {
    return status(pread((int)file->fh, data, size, at));
}

static int slow_write(const char *path UNUSED, const char *data, size_t size, off_t at,
                      struct fuse_file_info *file) {
    return status(pwrite((int)file->fh, data, size, at));
}

static int slow_fsync(const char *path UNUSED, int data_only UNUSED,
                      struct fuse_file_info *file UNUSED) {
    return usleep(delay_ms * 1000);
}
static int slow_release(const char *path UNUSED, struct fuse_file_info *file) {
    return status(close((int)file->fh));
}

static int slow_rename(const char *from, const char *to, unsigned flags) {
    return status(renameat2(backing, relative(from), backing, relative(to), flags));
}

int main(int argc, char **argv) {
    static const struct fuse_operations operations = {.getattr = slow_getattr,
                                                      .create = slow_create,
                                                      .open = slow_open,
                                                      .read = slow_read,
                                                      .write = slow_write,
                                                      .fsync = slow_fsync,
                                                      .release = slow_release,
                                                      .rename = slow_rename};
    require(argc == 4, "usage: slowfs BACKING MOUNTPOINT MILLISECONDS");
    backing = open(argv[1], O_DIRECTORY);
    require(backing >= 0, argv[1]);
    delay_ms = atol(argv[3]);
    char *options[] = {argv[0], "-f", "-o", "max_threads=256", argv[2], NULL};
    return fuse_main(5, options, &operations, NULL);
}
