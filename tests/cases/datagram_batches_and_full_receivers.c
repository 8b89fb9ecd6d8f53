/* recvmmsg waits for its whole batch, or for one with MSG_WAITFORONE. Senders of Unix datagrams,
 * connected or addressed, single or batched, wait while the receiver is full and lose nothing. */
#include "scenes.h"
#include <sys/un.h>

enum { BATCH = 3, MANY = 700 };

static int receiver;
static struct sockaddr_un address = {.sun_family = AF_UNIX};
static socklen_t address_size = sizeof address;

static void lay_out(struct mmsghdr *messages, struct iovec *parts, int *values, int count) {
    for (int i = 0; i < count; i++) {
        parts[i] = (struct iovec){&values[i], sizeof(int)};
        messages[i] = (struct mmsghdr){.msg_hdr = {.msg_iov = &parts[i], .msg_iovlen = 1}};
    }
}

static long receive_batch(long flags) {
    struct mmsghdr messages[BATCH];
    struct iovec parts[BATCH];
    int values[BATCH];
    lay_out(messages, parts, values, BATCH);
    int count = MUST(recvmmsg(receiver, messages, BATCH, flags, NULL));
    for (int i = 0; i < count; i++) CHECK(messages[i].msg_len == sizeof(int) && values[i] == i);
    return count;
}

static long send_to(int fd, int value) {
    return sendto(fd, &value, sizeof value, 0, (void *)&address, address_size);
}

static long send_many(long batched) {
    struct mmsghdr messages[MANY];
    struct iovec parts[MANY];
    int values[MANY], fd = MUST(socket(AF_UNIX, SOCK_DGRAM, 0));
    for (int i = 0; i < MANY; i++) values[i] = i;
    if (!batched) {
        for (int i = 0; i < MANY; i++) MUST(send_to(fd, i));
        return MANY;
    }
    lay_out(messages, parts, values, MANY);
    MUST(connect(fd, (void *)&address, address_size));
    return sendmmsg(fd, messages, MANY, 0);
}

int main(void) {
    int sender = MUST(socket(AF_UNIX, SOCK_DGRAM, 0));
    receiver = MUST(socket(AF_UNIX, SOCK_DGRAM, 0));
    MUST(bind(receiver, (void *)&address, sizeof(sa_family_t))); /* the kernel picks a name */
    MUST(getsockname(receiver, (void *)&address, &address_size));
    struct errand *waiter = begin(receive_batch, 0);
    for (int i = 0; i < BATCH; i++, sleep_ms(3)) MUST(send_to(sender, i));
    CHECK_EQ(finish(waiter), BATCH);
    waiter = begin(receive_batch, MSG_WAITFORONE);
    MUST(send_to(sender, 0));
    CHECK_EQ(finish(waiter), 1);

    for (int batched = 0; batched < 2; batched++) {
        waiter = begin(send_many, batched);
        sleep_ms(20);
        for (int i = 0, value; i < MANY; i++) {
            CHECK_EQ(recv(receiver, &value, sizeof value, 0), sizeof value);
            CHECK_EQ(value, i);
        }
        CHECK_EQ(finish(waiter), MANY);
    }
    return passed();
}
