/* The threads that glibc starts for aio_* and mq_notify, here the process's first, wait without
 * stopping the caller and notify it by function, by signal and through aio_suspend. */
#include "scenes.h"
#include <aio.h>
#include <mqueue.h>

static atomic_int notified;

static void notify(union sigval value) {
    CHECK(gettid() != getpid());
    sleep_ms(1);
    notified = value.sival_int;
}

static struct sigevent by_thread(int value) {
    return (struct sigevent){
        .sigev_notify = SIGEV_THREAD, .sigev_notify_function = notify, .sigev_value = {value}};
}

static void check_queue(void) {
    char name[32], text[8];
    snprintf(name, sizeof name, "/notifications-%d", getpid());
    mqd_t queue = mq_open(name, O_RDWR | O_CREAT | O_EXCL, 0600,
                          &(struct mq_attr){.mq_maxmsg = 1, .mq_msgsize = 8});
    if (queue < 0) return;
    mq_unlink(name);
    for (int round = 10; round < 13; round++) {
        struct sigevent event = by_thread(round);
        MUST(mq_notify(queue, &event));
        MUST(mq_send(queue, "abc", 3, 0));
        AWAIT(notified == round);
        CHECK_EQ(mq_receive(queue, text, sizeof text, NULL), 3);
    }
}

int main(void) {
    int ends[2];
    char text[8] = "";
    MUST(pipe(ends));
    struct aiocb request = {
        .aio_fildes = ends[0], .aio_buf = text, .aio_nbytes = 7, .aio_sigevent = by_thread(1)};
    const struct aiocb *waited[] = {&request};
    MUST(aio_read(&request));
    CHECK_FAILS(aio_suspend(waited, 1, &(struct timespec){0, 10000000}), EAGAIN);
    put_byte(ends[1], 'x');
    MUST(aio_suspend(waited, 1, NULL));
    CHECK_EQ(aio_return(&request), 1);
    AWAIT(notified == 1);

    siginfo_t info;
    sigset_t set = set_of(SIGRTMIN);
    struct sigevent event = {
        .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGRTMIN, .sigev_value = {2}};
    struct aiocb store = {.aio_fildes = MUST(memfd_create("aio", 0)),
                          .aio_lio_opcode = LIO_WRITE,
                          .aio_buf = text,
                          .aio_nbytes = 1,
                          .aio_sigevent.sigev_notify = SIGEV_NONE};
    mask(SIG_BLOCK, SIGRTMIN);
    MUST(lio_listio(LIO_NOWAIT, (struct aiocb *[]){&store}, 1, &event));
    CHECK_EQ(sigwaitinfo(&set, &info), SIGRTMIN);
    CHECK(info.si_code == SI_ASYNCIO && info.si_value.sival_int == 2);
    CHECK_EQ(get_byte(store.aio_fildes), 'x');
    check_queue();
    return passed();
}
