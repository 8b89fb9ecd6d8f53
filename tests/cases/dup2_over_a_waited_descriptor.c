/* After dup2 replaces a descriptor, a write already under way finishes on the old file, which then
 * closes, and new calls use the new file. A poll in progress reports the new one when it wakes. */
#include "scenes.h"

enum { SIZE = 1 << 18 };

static int other[2];

static long write_much(long fd) {
    static char zeros[SIZE];
    return write(fd, zeros, SIZE);
}

static long poll_both(long fd) {
    struct pollfd entries[] = {{fd, POLLIN, 0}, {other[0], POLLIN, 0}};
    MUST(poll(entries, 2, -1));
    return entries[0].revents;
}

int main(void) {
    int old[2], new[2];
    MUST(pipe(old));
    MUST(pipe(other));
    MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, new));
    int number = old[1];
    struct errand *writer = begin(write_much, number);
    discard(old[0], 1); /* the write has certainly begun */
    MUST(dup2(new[0], number));
    struct errand *reader = begin(read_one, number);
    put_byte(new[1], 'n');
    CHECK_EQ(finish(reader), 'n');
    discard(old[0], SIZE - 1);
    CHECK_EQ(finish(writer), SIZE);
    CHECK_EQ(read_one(old[0]), 0);
    CHECK_FAILS(recv(new[1], &(char){0}, 1, MSG_DONTWAIT), EAGAIN);

    struct errand *poller = begin(poll_both, number);
    int file = MUST(memfd_create("file", 0));
    CHECK_EQ(pwrite(file, "f", 1, 0), 1);
    MUST(dup3(file, number, O_CLOEXEC));
    put_byte(other[1], 'x');
    CHECK_EQ(finish(poller), POLLIN);
    CHECK_EQ(read_one(number), 'f');
    CHECK_EQ(read_one(number), 0);
    MUST(dup2(new[0], number));
    reader = begin(read_one, number);
    put_byte(new[1], 'a');
    CHECK_EQ(finish(reader), 'a');
    return passed();
}
