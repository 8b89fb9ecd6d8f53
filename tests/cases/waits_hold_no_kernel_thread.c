/* Calls that wait in unusual ways all wait at once, each with its own descriptor, and then all end.
 * tests/product runs this with fewer kernel threads than there are callers of any one kind. */
#include "scenes.h"
#include <sys/sendfile.h>
#include <sys/stat.h>

enum { EACH = 24, LARGE = 300000, RECORD = 3000 };
enum {
    LOW_WATER,
    PEEK_ALL,
    BATCH_IN,
    BATCH_OUT,
    SENDFILE,
    FIFO_IN,
    FIFO_LARGE,
    FIFO_RECORDS,
    WAYS
};

static int ends[WAYS * EACH][2], file;
static char data[LARGE];

static long wait_by(long index) {
    int fd = ends[index][0];
    char bytes[4];
    long total = 0;
    struct iovec part = {data, LARGE / 2}, little = {bytes, 2};
    struct mmsghdr batch[2] = {{.msg_hdr = {.msg_iov = &part, .msg_iovlen = 1}}};
    switch (index % WAYS) {
    case LOW_WATER:
        MUST(setsockopt(fd, SOL_SOCKET, SO_RCVLOWAT, &(int){4}, sizeof(int)));
        return read(fd, bytes, sizeof bytes);
    case PEEK_ALL: return recv(fd, bytes, sizeof bytes, MSG_PEEK | MSG_WAITALL);
    case BATCH_IN:
        batch[0].msg_hdr.msg_iov = &little;
        batch[1] = batch[0];
        return 2 * recvmmsg(fd, batch, 2, 0, NULL);
    case BATCH_OUT:
        batch[1] = batch[0];
        CHECK_EQ(sendmmsg(fd, batch, 2, 0), 2);
        return batch[0].msg_len + batch[1].msg_len;
    case SENDFILE: return sendfile(fd, file, &(off_t){0}, LARGE);
    case FIFO_IN: return read(fd, bytes, sizeof bytes);
    case FIFO_LARGE: return write(fd, data, LARGE);
    default:
        while (total < LARGE) total += MUST(write(fd, data, RECORD));
        return total;
    }
}

static void open_ends(int way, int pair[2]) {
    if (way == PEEK_ALL) {
        tcp_pair(pair);
    } else if (way < FIFO_IN) {
        MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, pair));
    } else {
        int reader = way != FIFO_IN;
        MUST(mkfifo("fifo", 0600));
        pair[reader] = MUST(open("fifo", O_RDONLY | O_NONBLOCK));
        pair[!reader] = MUST(open("fifo", O_WRONLY));
        MUST(fcntl(pair[reader], F_SETFL, 0));
        MUST(unlink("fifo"));
    }
}

int main(void) {
    struct errand *callers[WAYS * EACH];
    const char *folder = enter_scratch_folder();
    become_threaded();
    file = MUST(memfd_create("file", 0));
    CHECK_EQ(write(file, data, LARGE), LARGE);
    for (int i = 0; i < COUNT(callers); i++) {
        open_ends(i % WAYS, ends[i]);
        if (i % WAYS <= BATCH_IN) CHECK_EQ(write(ends[i][1], "ab", 2), 2);
        callers[i] = begin(wait_by, i);
    }
    MUST(rmdir(folder));
    /* The last goes first, so none can be waiting behind another. */
    for (int i = COUNT(callers); i-- > 0;) {
        int way = i % WAYS;
        bool reads = way <= BATCH_IN || way == FIFO_IN;
        CHECK(!callers[i]->done);
        if (reads)
            MUST(write(ends[i][1], "cdef", way == FIFO_IN ? 4 : 2));
        else
            discard(ends[i][1], LARGE);
        CHECK_EQ(finish(callers[i]), reads ? 4 : LARGE);
    }
    return passed();
}
