/* logstorm DIR WRITERS FILES_EACH: a log collector under a burst. Every writer parses for a
 * moment, then saves a file atomically (open, write, fsync, close, rename). A heartbeat thread
 * sleeps 1 ms at a time meanwhile. Every file is read back at the end.
 * Prints: files per second, peak kernel threads, the heartbeat's 99th-percentile delay in ms. */
#include "workload.h"
#include <fcntl.h>
#include <stdatomic.h>
#include <stdint.h>

enum { WORDS = 128, MAX_BEATS = 1 << 20 };

static const char *folder;
static long files_each, peak_threads, beats;
static double delays[MAX_BEATS];
static atomic_int finished;
static pthread_barrier_t burst;

static void parse(long id, uint64_t record[WORDS]) {
    uint64_t state = (uint64_t)id + 1;
    for (int i = 0; i < WORDS * 64; i++)
        record[i % WORDS] = state = state * 6364136223846793005u + 1;
}

static void *write_logs(void *arg) {
    pthread_barrier_wait(&burst);
    for (long id = (long)arg * files_each, end = id + files_each; id < end; id++) {
        uint64_t record[WORDS];
        char draft[256], path[256];
        parse(id, record);
        snprintf(draft, sizeof draft, "%s/%ld.tmp", folder, id);
        snprintf(path, sizeof path, "%s/%ld.log", folder, id);
        int fd = open(draft, O_WRONLY | O_CREAT | O_EXCL, 0600);
        require(fd >= 0 && write(fd, record, sizeof record) == sizeof record, "open and write");
        require(!fsync(fd) && !close(fd) && !rename(draft, path), "fsync and rename");
    }
    return NULL;
}

static void *beat(void *arg) {
    while (!finished && beats < MAX_BEATS) {
        double before = seconds();
        usleep(1000);
        delays[beats++] = (seconds() - before) * 1e3 - 1;
    }
    return arg;
}

static void *count_threads(void *arg) {
    while (!finished) {
        long threads = count_kernel_threads();
        if (threads > peak_threads) peak_threads = threads;
        usleep(10000);
    }
    return arg;
}

static void read_back(long id) {
    uint64_t expected[WORDS], actual[WORDS];
    char path[256];
    parse(id, expected);
    snprintf(path, sizeof path, "%s/%ld.log", folder, id);
    int fd = open(path, O_RDONLY);
    require(read(fd, actual, sizeof actual) == sizeof actual, "file is whole");
    require(!memcmp(expected, actual, sizeof actual), "file content");
    close(fd);
}

int main(int argc, char **argv) {
    require(argc > 1, "usage: logstorm DIR WRITERS FILES_EACH");
    folder = argv[1];
    long writers = argument(argc, argv, 2, 5000);
    files_each = argument(argc, argv, 3, 2);
    pthread_t *threads = calloc(writers, sizeof *threads);
    pthread_barrier_init(&burst, NULL, writers + 1);
    for (long i = 0; i < writers; i++) threads[i] = start(write_logs, (void *)i, 64);
    pthread_t heart = start(beat, NULL, 0), counter = start(count_threads, NULL, 0);
    double began = seconds();
    pthread_barrier_wait(&burst);
    for (long i = 0; i < writers; i++) pthread_join(threads[i], NULL);
    double took = seconds() - began;
    finished = 1;
    pthread_join(heart, NULL);
    pthread_join(counter, NULL);
    for (long id = 0; id < writers * files_each; id++) read_back(id);
    qsort(delays, beats, sizeof *delays, ascending);
    printf("%.0f %ld %.2f\n", (double)(writers * files_each) / took, peak_threads,
           delays[beats * 99 / 100]);
}
