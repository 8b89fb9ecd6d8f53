/* A monitor starts a thread for each look at a mount whose server never answers.
 *
 * kind: dead_mount
 * says: 300 threads .* probe_mount for statfs on /mnt/dead
 * says: no call there has completed
 * never: slow
 */
#include "scene.h"

#include <sys/statfs.h>

static NOINLINE void *probe_mount(void *argument UNUSED) {
    struct statfs usage;
    return (void *)(long)statfs("/mnt/dead", &usage);
}

int main(void) {
    enter_private_mounts();
    mount_fuse("/mnt/dead", "fuse.deadfs");
    start_many(300, probe_mount);
    ready();
}
