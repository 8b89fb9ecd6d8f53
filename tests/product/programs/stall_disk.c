/* stall_disk open|read|write FILE SERVER: stops the process SERVER, which serves FILE through FUSE.
 * A thread makes that call on FILE, and only the main thread can let SERVER continue. */
#include "check.h"

static const char *call, *path;
static int fd;
static atomic_bool started, finished;

static void *use_file(void *argument) {
    started = true;
    if (!strcmp(call, "open")) {
        MUST(open(path, O_RDONLY));
    } else if (!strcmp(call, "read")) {
        CHECK_EQ(get_byte(fd), 's');
    } else {
        put_byte(fd, 'x');
    }
    finished = true;
    return argument;
}

static bool is_stopped(pid_t process) {
    char name[64], text[1024];
    snprintf(name, sizeof name, "/proc/%d/stat", process);
    int stat = MUST(open(name, O_RDONLY));
    bool stopped = strstr(read_text(stat, text, sizeof text), ") T ") != NULL;
    close(stat);
    return stopped;
}

int main(int argc, char **argv) {
    CHECK_EQ(argc, 4);
    call = argv[1];
    path = argv[2];
    pid_t server = atoi(argv[3]);
    fd = MUST(open(path, O_RDWR));

    MUST(kill(server, SIGSTOP));
    AWAIT(is_stopped(server));
    pthread_t user = START(use_file, 0);
    AWAIT(started);
    settle();
    bool finished_while_stalled = finished;
    MUST(kill(server, SIGCONT));
    JOIN(user);
    CHECK(!finished_while_stalled);
    return passed();
}
