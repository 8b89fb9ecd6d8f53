/* read_cached FILE: 200 threads each read the file's first page 1,000 times. */
#include "check.h"

static void *read_often(void *fd) {
    char page[4096];
    for (int i = 0; i < 1000; i++) CHECK_EQ(pread((long)fd, page, sizeof page, 0), sizeof page);
    return NULL;
}

int main(int argc, char **argv) {
    CHECK_EQ(argc, 2);
    long fd = MUST(open(argv[1], O_RDONLY));
    pthread_t readers[200];
    for (int i = 0; i < COUNT(readers); i++) readers[i] = START(read_often, fd);
    JOIN_ALL(readers);
    return passed();
}
