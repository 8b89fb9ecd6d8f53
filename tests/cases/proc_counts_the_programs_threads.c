/* The listing of /proc/self/task, its link count, and the counts in status and stat agree with the
 * threads that there are, by whichever way the folder is reached. A thread's folder lists the
 * children that it started. */
#include "scenes.h"
#include <dirent.h>
#include <sys/stat.h>

enum { THREADS = 1500 }; /* more than one read of the folder returns */

static atomic_int tids[THREADS], started;
static sem_t ending;
static char text[8192];

static void *stay(void *index) {
    tids[(long)index] = gettid();
    started++;
    while (sem_wait(&ending) != 0) continue;
    return NULL;
}

static int count_listed(DIR *folder) {
    int count = 0;
    CHECK(folder != NULL);
    for (const struct dirent *entry; (entry = readdir(folder));) {
        int tid = (int)strtol(entry->d_name, NULL, 10);
        if (!tid) continue;
        if (!count++) CHECK_EQ(tid, getpid());
        MUST(tgkill(getpid(), tid, 0));
    }
    closedir(folder);
    return count;
}

static long stat_field(const char *path, int number) {
    const char *field = strrchr(read_file(path, text, sizeof text), ')');
    for (int at = 2; at < number; at++) field = strchr(field + 1, ' ');
    return strtol(field, NULL, 10);
}

static long status_number(int folder, const char *path, const char *label, int base) {
    int fd = MUST(openat(folder, path, O_RDONLY));
    const char *line = strstr(read_text(fd, text, sizeof text), label);
    close(fd);
    CHECK(line != NULL);
    return strtol(line + strlen(label), NULL, base);
}

static void check_counts(int count) {
    struct stat about;
    int root = MUST(open("/proc", O_RDONLY)), self = MUST(openat(root, "self", O_RDONLY));
    int tasks = MUST(openat(self, "./task/", O_RDONLY));
    CHECK_EQ(count_listed(opendir("/proc/self/task")), count);
    CHECK_EQ(count_listed(opendir("/proc//thread-self/..")), count);
    CHECK_EQ(count_listed(fdopendir(dup(tasks))), count);
    CHECK_EQ(status_number(AT_FDCWD, "/proc/self/status", "\nThreads:", 10), count);
    CHECK_EQ(status_number(root, "thread-self/status", "\nThreads:", 10), count);
    CHECK_EQ(stat_field("/proc/self/stat", 20), count);
    CHECK(MUST(stat("/proc/self/task", &about)) == 0 && (int)about.st_nlink == count + 2);
    CHECK(MUST(fstat(tasks, &about)) == 0 && (int)about.st_nlink == count + 2);
    CHECK(MUST(fstatat(root, "self/task/", &about, 0)) == 0 && (int)about.st_nlink == count + 2);
    close(tasks);
    close(self);
    close(root);
}

static void check_folder_of(int tid) {
    char name[32];
    int tasks = MUST(open("/proc/self/task", O_RDONLY));
    snprintf(name, sizeof name, "%d", tid);
    int folder = MUST(openat(tasks, name, O_RDONLY));
    CHECK_EQ(status_number(folder, "status", "\nPid:", 10), tid);
    MUST(fchdir(tasks));
    MUST(chdir(name));
    CHECK_EQ(status_number(AT_FDCWD, "status", "\nPid:", 10), tid);
    CHECK_EQ(count_listed(opendir("..")), THREADS + 1);
    MUST(chdir("/"));
    CHECK_FAILS(open("status", O_RDONLY), ENOENT);
}

static void *have_child(void *unused) {
    pid_t child = MUST(fork());
    if (!child) _exit(0);
    CHECK_EQ(strtol(read_file("/proc/thread-self/children", text, sizeof text), NULL, 10), child);
    CHECK_EQ(reap(child), 0);
    CHECK_STR(read_file("/proc/thread-self/children", text, sizeof text), "");
    return unused;
}

int main(void) {
    static pthread_t threads[THREADS];
    sem_init(&ending, 0, 0);
    START_ALL(threads, stay);
    AWAIT(started == THREADS);
    check_counts(THREADS + 1);
    check_folder_of(tids[7]);
    mask(SIG_BLOCK, SIGUSR1);
    CHECK_EQ(status_number(AT_FDCWD, "/proc/self/status", "\nSigBlk:", 16), 1 << (SIGUSR1 - 1));
    CHECK_EQ(stat_field("/proc/self/stat", 34), 0); /* no signal is caught */

    for (int i = 0; i < THREADS; i++) sem_post(&ending);
    JOIN_ALL(threads);
    AWAIT(stat_field("/proc/self/stat", 20) == 1);
    check_counts(1);
    if (access("/proc/thread-self/children", R_OK) != 0) return passed();
    have_child(NULL);
    JOIN(START(have_child, 0));
    return passed();
}
