/* /proc/self/task/TID, /proc/PID/task/TID and /proc/thread-self lead to the thread's own name and
 * to readable status files, and the folder goes when the thread does. */
#include "scenes.h"
#include <sys/stat.h>

static pthread_barrier_t barrier;
static atomic_int tids[CROWD];

static void *look(void *argument) {
    long id = (long)argument, neighbour = (id + 1) % CROWD;
    char name[32], path[64], text[8192];
    tids[id] = gettid();
    int fd = MUST(open("/proc/thread-self/comm", O_WRONLY));
    MUST(dprintf(fd, "worker-%ld", id));
    close(fd);
    pthread_barrier_wait(&barrier);
    MUST(prctl(PR_GET_NAME, text));
    snprintf(name, sizeof name, "worker-%ld", id);
    CHECK_STR(text, name);
    CHECK_STR(read_file("/proc/thread-self/comm", text, sizeof text), strcat(name, "\n"));

    snprintf(path, sizeof path, "/proc/%d/task/%d/comm", getpid(), tids[neighbour]);
    snprintf(name, sizeof name, "worker-%ld\n", neighbour);
    CHECK_STR(read_file(path, text, sizeof text), name);
    snprintf(path, sizeof path, "/proc/self/task/%d/status", tids[neighbour]);
    snprintf(name, sizeof name, "\nTgid:\t%d\n", getpid());
    CHECK(strstr(read_file(path, text, sizeof text), name));

    struct stat status;
    snprintf(path, sizeof path, "/proc/self/task/%d", gettid());
    MUST(stat(path, &status));
    CHECK(S_ISDIR(status.st_mode));
    int folder = MUST(open(path, O_RDONLY | O_DIRECTORY));
    CHECK(strchr(read_text(MUST(openat(folder, "stat", O_RDONLY)), text, sizeof text), ')'));
    pthread_barrier_wait(&barrier);
    return NULL;
}

int main(void) {
    pthread_t threads[CROWD];
    char before[32], after[32], path[64];
    read_file("/proc/self/comm", before, sizeof before);
    pthread_barrier_init(&barrier, NULL, CROWD);
    START_ALL(threads, look);
    JOIN_ALL(threads);
    CHECK_STR(read_file("/proc/self/comm", after, sizeof after), before);
    snprintf(path, sizeof path, "/proc/self/task/%d", tids[0]);
    AWAIT(OUTCOME(access(path, F_OK)) == -ENOENT);
    AWAIT(OUTCOME(tgkill(getpid(), tids[0], 0)) == -ESRCH);
    return passed();
}
