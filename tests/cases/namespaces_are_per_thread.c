/* A thread that enters UTS and network namespaces, by unshare or setns, stays there with what it
 * starts, takes nobody else along, and can come back. */
#include "scenes.h"
#include <sys/utsname.h>

static struct sockaddr_in address;
static int outer[2], inner[2];

static void check_place(const char *name, long connect_outcome) {
    struct utsname system;
    MUST(uname(&system));
    CHECK_STR(system.nodename, name);
    int fd = MUST(socket(AF_INET, SOCK_DGRAM, 0));
    CHECK_EQ(OUTCOME(connect(fd, (void *)&address, sizeof address)), connect_outcome);
    close(fd);
}

static void check_outside(void) { check_place("outside", 0); }
static void check_inside(void) { check_place("inside", -ENETUNREACH); } /* loopback is down there */

static void remember(int place[2]) {
    place[0] = MUST(open("/proc/thread-self/ns/uts", O_RDONLY));
    place[1] = MUST(open("/proc/thread-self/ns/net", O_RDONLY));
}

static long create(long unused UNUSED) {
    if (unshare(CLONE_NEWUTS | CLONE_NEWNET) != 0) skip("no network namespaces");
    MUST(sethostname("inside", 6));
    remember(inner);
    check_with_heirs(check_inside);
    return 0;
}

static long visit(long unused UNUSED) {
    for (int i = 0; i < 2; i++) MUST(setns(inner[i], 0));
    check_with_heirs(check_inside);
    for (int i = 0; i < 2; i++) MUST(setns(outer[i], 0));
    check_with_heirs(check_outside);
    return 0;
}

int main(void) {
    /* Done before the first thread, so that no failure below can rename the machine. */
    if (unshare(CLONE_NEWUTS) != 0) skip("may not make namespaces");
    MUST(sethostname("outside", 7));
    bind_loopback(SOCK_DGRAM, &address);
    struct bystanders *others = gather(check_outside);
    remember(outer);
    finish(begin(create, 0));
    finish(begin(visit, 0));
    visit(0);
    dismiss(others);
    return passed();
}
