/* gather THREADS [FILE [LINES]]: holds THREADS threads and prints the number of kernel threads.
 * With FILE, it then stays until that file has LINES lines, by default one. */
#include "gathering.h"

static long lines_in(const char *path) {
    long lines = 0;
    FILE *file = fopen(path, "r");
    if (!file) return 0;
    for (int c; (c = getc(file)) != EOF;) lines += c == '\n';
    fclose(file);
    return lines;
}

int main(int argc, char **argv) {
    CHECK(argc > 1);
    gather(atol(argv[1]));
    printf("%ld\n", kernel_threads());
    if (argc > 2) AWAIT(lines_in(argv[2]) >= (argc > 3 ? atol(argv[3]) : 1));
}
