/* A call that can only fail, or has nothing to do, returns at once even though its descriptors are
 * not ready. */
#include "scenes.h"
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/uio.h>

#define BAD_ADDRESS ((void *)8)
#define KERNEL_ADDRESS ((void *)-4096L)
#define AT_ONCE(call, outcome)                                                                     \
    do {                                                                                           \
        under_way = #call;                                                                         \
        CHECK_EQ(OUTCOME(call), outcome);                                                          \
    } while (0)

static const char *_Atomic under_way = "setting up";
static int empty[2], full[2], unread[2], quiet[2], jammed[2], file;
static char byte;

static void check_splice(void) {
    off_t offset = 0, negative = -1;
    AT_ONCE(splice(empty[0], &offset, full[1], NULL, 1, 0), -ESPIPE);
    AT_ONCE(splice(empty[0], NULL, full[1], &offset, 1, 0), -ESPIPE);
    AT_ONCE(splice(empty[0], NULL, full[1], NULL, 1, 1 << 20), -EINVAL);
    AT_ONCE(splice(empty[0], NULL, full[0], NULL, 1, 0), -EBADF);
    AT_ONCE(splice(empty[1], NULL, full[1], NULL, 1, 0), -EBADF);
    AT_ONCE(splice(empty[0], NULL, empty[1], NULL, 1, 0), -EINVAL);
    AT_ONCE(splice(empty[0], NULL, file, BAD_ADDRESS, 1, 0), -EFAULT);
    AT_ONCE(splice(empty[0], NULL, file, &negative, 1, 0), -EINVAL);
    AT_ONCE(splice(empty[0], NULL, quiet[0], &offset, 1, 0), -EINVAL);
    AT_ONCE(splice(quiet[0], &offset, empty[1], NULL, 1, 0), -EINVAL);
    AT_ONCE(splice(quiet[0], NULL, unread[1], NULL, 1, 0), -EPIPE);
    MUST(fcntl(file, F_SETFL, O_APPEND));
    AT_ONCE(splice(empty[0], NULL, file, NULL, 1, 0), -EINVAL);
    MUST(fcntl(file, F_SETFL, 0));
}

static void check_tee_and_sendfile(void) {
    off_t negative = -1, end = 1;
    AT_ONCE(tee(empty[0], full[1], 1, 1 << 20), -EINVAL);
    AT_ONCE(tee(empty[0], file, 1, 0), -EINVAL);
    AT_ONCE(tee(quiet[0], full[1], 1, 0), -EINVAL);
    AT_ONCE(tee(empty[0], empty[1], 1, 0), -EINVAL);
    AT_ONCE(sendfile(jammed[0], file, BAD_ADDRESS, 1), -EFAULT);
    AT_ONCE(sendfile(jammed[0], file, &negative, 1), -EINVAL);
    AT_ONCE(sendfile(jammed[0], file, &end, 1), 0);
    AT_ONCE(sendfile(jammed[0], file, NULL, 1), 0);
    AT_ONCE(sendfile(jammed[0], empty[0], NULL, 1), -EINVAL);
    AT_ONCE(sendfile(file, quiet[0], NULL, 1), -EINVAL);
    AT_ONCE(sendfile(full[0], quiet[0], NULL, 1), -EBADF);
}

static void check_messages(void) {
    struct mmsghdr too_many = {.msg_hdr = {.msg_iovlen = 1 << 20}};
    struct mmsghdr bad_vector = {.msg_hdr = {.msg_iov = BAD_ADDRESS, .msg_iovlen = 1}};
    AT_ONCE(recvmmsg(quiet[0], BAD_ADDRESS, 1, 0, NULL), -EFAULT);
    AT_ONCE(recvmmsg(quiet[0], &too_many, 1, 0, NULL), -EMSGSIZE);
    AT_ONCE(recvmmsg(quiet[0], &bad_vector, 1, 0, NULL), -EFAULT);
    AT_ONCE(recvmmsg(quiet[0], &(struct mmsghdr){0}, 1, MSG_OOB, NULL), -EINVAL);
}

static void check_vectors(int reader, int writer) {
    struct iovec nothing = {&byte, 0};
    AT_ONCE(syscall(SYS_readv, reader, BAD_ADDRESS, 1), -EFAULT);
    AT_ONCE(syscall(SYS_readv, reader, &nothing, 1 << 20), -EINVAL);
    AT_ONCE(syscall(SYS_read, reader, KERNEL_ADDRESS, 1), -EFAULT);
    AT_ONCE(readv(reader, &nothing, 1), 0);
    AT_ONCE(syscall(SYS_writev, writer, BAD_ADDRESS, 1), -EFAULT);
    AT_ONCE(writev(writer, &nothing, 1), 0);
}

static void *check_all(void *argument) {
    check_splice();
    check_tee_and_sendfile();
    check_messages();
    check_vectors(empty[0], full[1]);
    check_vectors(quiet[0], jammed[0]);
    int terminal = MUST(posix_openpt(O_RDWR | O_NOCTTY));
    check_vectors(terminal, terminal);
    AT_ONCE(read(MUST(eventfd(0, 0)), &byte, 1), -EINVAL);
    AT_ONCE(read(MUST(epoll_create1(0)), &byte, 1), -EINVAL);
    int ended[2];
    MUST(pipe(ended));
    close(ended[1]);
    AT_ONCE(splice(ended[0], NULL, jammed[0], NULL, 1, 0), 0);
    under_way = NULL;
    return argument;
}

int main(void) {
    become_threaded();
    signal(SIGPIPE, SIG_IGN);
    MUST(pipe(empty));
    MUST(pipe(full));
    MUST(pipe(unread));
    close(unread[0]);
    fill(full[1]);
    tcp_pair(quiet);
    MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, jammed));
    fill(jammed[0]);
    file = MUST(memfd_create("one byte", 0));
    put_byte(file, 'x');

    pthread_t checker = START(check_all, 0);
    struct timespec until = deadline(CLOCK_MONOTONIC, PATIENCE_MS);
    if (pthread_clockjoin_np(checker, NULL, CLOCK_MONOTONIC, &until))
        FAIL("wanted %s to return, got a timeout", under_way);
    return passed();
}
