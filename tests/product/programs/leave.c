/* leave exit|_exit|exec|fork|chdir FOLDER: ends a threaded process, from its second thread, by or
 * just after that call. The child of the fork has no threads. */
#include "check.h"

static void *leave(void *argument) {
    char **words = argument;
    if (!strcmp(words[0], "_exit")) {
        _exit(0);
    } else if (!strcmp(words[0], "exec")) {
        MUST(execlp("true", "true", NULL));
    } else if (!strcmp(words[0], "fork")) {
        pid_t child = MUST(fork());
        if (child) CHECK_EQ(reap(child), 0);
    } else if (!strcmp(words[0], "chdir")) {
        MUST(chdir(words[1]));
    } else {
        CHECK_STR(words[0], "exit");
    }
    exit(0);
}

int main(int argc, char **argv) {
    CHECK(argc > 1);
    JOIN(START(leave, &argv[1]));
    FAIL("wanted the process to end with its second thread");
}
