/* 64 threads touch cold pages of a file mapped from a disk that takes 5 ms for each. With any
 * argument it is a benchmark: it prints the faults of its second second, and exits.
 *
 * kind: slow_disk
 * says: look_up for page faults.* /mnt/slow/index
 * never: hog
 */
#include "scene.h"

#include <linux/fuse.h>
#include <sys/uio.h>

enum { THREADS = 64 };
static const size_t SIZE = 1UL << 36;
static int device;
static volatile char *index_file;
static atomic_long next_page;

static void *serve_disk(void *argument UNUSED) {
    static const char zeros[4096];
    char request[16384];
    while (read(device, request, sizeof request) > 0) {
        struct fuse_in_header *in = (void *)request;
        struct fuse_attr root = {.ino = 1, .mode = S_IFDIR | 0755};
        struct fuse_attr file = {.ino = 2, .mode = S_IFREG | 0444, .size = SIZE, .nlink = 1};
        struct fuse_init_out init = {7, 31, .max_write = 4096};
        struct fuse_entry_out entry = {2, .entry_valid = 999, .attr_valid = 999, .attr = file};
        struct fuse_attr_out status = {999, .attr = in->nodeid == 1 ? root : file};
        struct iovec body = {0};
        switch (in->opcode) {
        case FUSE_INIT: body = (struct iovec){&init, sizeof init}; break;
        case FUSE_LOOKUP: body = (struct iovec){&entry, sizeof entry}; break;
        case FUSE_GETATTR: body = (struct iovec){&status, sizeof status}; break;
        case FUSE_READ: sleep_ms(5), body = (struct iovec){(void *)zeros, 4096}; break;
        }
        struct fuse_out_header out = {sizeof out + body.iov_len, body.iov_len ? 0 : -ENOSYS,
                                      in->unique};
        (void)!writev(device, (struct iovec[]){{&out, sizeof out}, body}, 2);
    }
    return NULL;
}

static NOINLINE void *look_up(void *argument UNUSED) {
    for (;;) {
        char *page = (char *)index_file + next_page++ * 4096 % SIZE;
        (void)*(volatile char *)page;
        sleep_ms(1);
    }
    return NULL;
}

int main(int argc, char **argv UNUSED) {
    enter_private_mounts();
    device = mount_fuse("/mnt/slow", "fuse.slowfs");
    if (fork_named("slowfs") == 0) {
        start_many(THREADS, serve_disk);
        for (;;) pause();
    }
    close(device);
    index_file =
        mmap(NULL, SIZE, PROT_READ, MAP_PRIVATE, MUST(open("/mnt/slow/index", O_RDONLY)), 0);
    CHECK(index_file != MAP_FAILED);
    MUST(madvise((void *)index_file, SIZE, MADV_RANDOM));
    start_many(THREADS, look_up);
    if (argc == 1) ready();
    sleep(1);
    long before = next_page;
    sleep(1);
    printf("%ld\n", next_page - before);
}
