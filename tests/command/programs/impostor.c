/* impostor version|magic|loop: shows a status file that barrow's library would never write, prints
 * "ready", and waits to be killed. */
#include "barrow_layout.h"
#include "workload.h"
#include <sys/mman.h>
#include <sys/prctl.h>

int main(int argc, char **argv) {
    static struct barrow_status status;
    static struct barrow_chunk chunk = {.stride = sizeof(struct barrow_g)};
    require(argc == 2, "usage: impostor version|magic|loop");
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    status.magic = strcmp(argv[1], "magic") ? BARROW_LAYOUT_MAGIC : 0;
    status.version = BARROW_LAYOUT_VERSION + !strcmp(argv[1], "version");
    status.pid = getpid();
    status.g_chunks = chunk.next = (uintptr_t)&chunk;
    memset(&status.summary, 0xff, sizeof status.summary);
    int file = memfd_create(BARROW_STATUS_NAME, 0);
    require(write(file, &status, sizeof status) == sizeof status, "write");
    puts("ready");
    fflush(stdout);
    for (;;) pause();
}
