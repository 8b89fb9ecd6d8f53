/* A FIFO in packet mode gives one packet to each read, waiting or not. One that has never had a
 * writer is at its end, although poll says nothing of it. */
#include "scenes.h"
#include <sys/stat.h>

static long read_some(long fd) { return read(fd, (char[64]){0}, 64); }

int main(void) {
    become_threaded();
    const char *folder = enter_scratch_folder();
    MUST(mkfifo("fifo", 0600));
    int reader = MUST(open("fifo", O_RDONLY | O_NONBLOCK));
    MUST(fcntl(reader, F_SETFL, 0));
    CHECK_EQ(read_some(reader), 0);

    int writer = MUST(open("fifo", O_WRONLY));
    MUST(unlink("fifo"));
    MUST(rmdir(folder));
    MUST(fcntl(writer, F_SETFL, O_DIRECT));
    for (int waits = 1; waits >= 0; waits--) {
        struct errand *first = waits ? begin(read_some, reader) : NULL;
        CHECK_EQ(write(writer, "abc", 3), 3);
        CHECK_EQ(write(writer, "defgh", 5), 5);
        CHECK_EQ(first ? finish(first) : read_some(reader), 3);
        CHECK_EQ(read_some(reader), 5);
    }
    struct errand *last = begin(read_some, reader);
    MUST(close(writer));
    CHECK_EQ(finish(last), 0);
    return passed();
}
