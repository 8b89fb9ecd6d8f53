/* MSG_PEEK waits and leaves the data, SO_RCVLOWAT holds a read until enough has come or the stream
 * ends, and a close that lingers holds only its thread. With no lingering time it resets the peer.
 */
#include "scenes.h"

static int ends[2];

static long receive(long flags) {
    char text[8];
    return recv(ends[0], text, sizeof text, flags);
}

static long close_one(long fd) { return close(fd); }

static void check_waits_for(int flags, int count) {
    struct errand *reader = begin(receive, flags);
    for (int i = 0; i < count; i++) {
        CHECK(!reader->done);
        put_byte(ends[1], 'x');
        sleep_ms(2);
    }
    CHECK_EQ(finish(reader), count);
    if (flags & MSG_PEEK) CHECK_EQ(receive(MSG_DONTWAIT), count);
}

int main(void) {
    tcp_pair(ends);
    check_waits_for(MSG_PEEK, 1);
    check_waits_for(MSG_PEEK | MSG_WAITALL, 8);
    MUST(setsockopt(ends[0], SOL_SOCKET, SO_RCVLOWAT, &(int){4}, sizeof(int)));
    put_byte(ends[1], 'x');
    AWAIT(receive(MSG_DONTWAIT) == 1);
    struct errand *reader = begin(receive, 0);
    put_byte(ends[1], 'x');
    sleep_ms(10);
    CHECK(!reader->done);
    CHECK_EQ(write(ends[1], "xxxx", 4), 4);
    CHECK_EQ(finish(reader), 5);
    put_byte(ends[1], 'x');
    reader = begin(receive, 0);
    close(ends[1]);
    CHECK_EQ(finish(reader), 1);

    tcp_pair(ends);
    reader = begin(receive, 0);
    MUST(setsockopt(ends[1], SOL_SOCKET, SO_LINGER, &(struct linger){1, 0}, 8));
    close(ends[1]);
    CHECK_EQ(finish(reader), -ECONNRESET);

    tcp_pair(ends);
    MUST(setsockopt(ends[1], SOL_SOCKET, SO_LINGER, &(struct linger){1, 100}, 8));
    long sent = fill(ends[1]);
    struct errand *closer = begin(close_one, ends[1]);
    sleep_ms(20);
    CHECK(!closer->done);
    discard(ends[0], sent);
    CHECK_EQ(finish(closer), 0);
    return passed();
}
