/* A call that has waited, and then sleeps in a page fault, stops nobody: its descriptor can be
 * closed, changed and polled meanwhile, and the call still ends with its own file. The same holds
 * for an epoll_wait whose events go to a page that is not there. */
#include "scenes.h"
#include <linux/userfaultfd.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>

static char *page;
static int faults;

static void take_page_away(void) {
    page = map(PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE);
    MUST(ioctl(faults, UFFDIO_REGISTER,
               &(struct uffdio_register){.range = {(uintptr_t)page, PAGE},
                                         .mode = UFFDIO_REGISTER_MODE_MISSING}));
}

static void await_fault(void) {
    struct uffd_msg message;
    CHECK_EQ(read(faults, &message, sizeof message), sizeof message);
}

static void give_page(void) {
    MUST(ioctl(faults, UFFDIO_ZEROPAGE,
               &(struct uffdio_zeropage){.range = {(uintptr_t)page, PAGE}}));
}

static void check_others_are_woken(void) {
    int ends[2];
    MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
    struct errand *reader = begin(read_one, ends[0]);
    put_byte(ends[1], 'n');
    CHECK_EQ(finish(reader), 'n');
}

static long read_into_page(long fd) { return read(fd, page, 1); }
static long wait_into_page(long epoll) { return epoll_wait(epoll, (void *)page, 4, -1); }

int main(void) {
    faults = (int)syscall(SYS_userfaultfd, O_CLOEXEC);
    if (faults < 0) skip("no userfaultfd for faults in the kernel");
    MUST(ioctl(faults, UFFDIO_API, &(struct uffdio_api){.api = UFFD_API}));
    become_threaded();

    int ends[2];
    MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
    take_page_away();
    struct errand *caller = begin(read_into_page, ends[0]);
    settle();
    put_byte(ends[1], 'o');
    await_fault();
    put_byte(ends[1], 'p');
    CHECK_EQ(poll(&(struct pollfd){ends[0], POLLPRI, 0}, 1, 5), 0);
    MUST(fcntl(ends[0], F_SETFL, 0));
    MUST(close(ends[0]));
    check_others_are_woken();
    give_page();
    CHECK_EQ(finish(caller), 1);
    CHECK_EQ(*page, 'o');

    int epoll = MUST(epoll_create1(0));
    MUST(pipe(ends));
    MUST(epoll_ctl(epoll, EPOLL_CTL_ADD, ends[0], &(struct epoll_event){.events = EPOLLIN}));
    take_page_away();
    caller = begin(wait_into_page, epoll);
    settle();
    put_byte(ends[1], 'x');
    await_fault();
    put_byte(ends[1], 'y');
    check_others_are_woken();
    give_page();
    CHECK_EQ(finish(caller), 1);
    return passed();
}
