/* Request threads wait in getaddrinfo for a name server that never answers.
 *
 * kind: dns
 * says: 300 threads .* getaddrinfo.* DNS server 127.0.0.1:53
 * never: idle|[Ll]eak
 */
#include "scene.h"

#include <net/if.h>
#include <netdb.h>
#include <sys/ioctl.h>

static NOINLINE void *call_backend(void *argument UNUSED) {
    struct addrinfo *found;
    for (;;)
        if (getaddrinfo("backend.test.", "80", NULL, &found) == 0) freeaddrinfo(found);
    return NULL;
}

static void cover(const char *path, const char *copy, const char *text) {
    dprintf(MUST(creat(copy, 0644)), "%s", text);
    MUST(mount(copy, path, NULL, MS_BIND, NULL));
}

int main(void) {
    enter_private_mounts();
    MUST(unshare(CLONE_NEWNET)); /* nothing but a loopback of its own */
    int server = MUST(socket(AF_INET, SOCK_DGRAM, 0));
    MUST(ioctl(server, SIOCSIFFLAGS, &(struct ifreq){.ifr_name = "lo", .ifr_flags = IFF_UP}));
    struct sockaddr_in address = {AF_INET, htons(53), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    MUST(bind(server, (struct sockaddr *)&address, sizeof address));
    cover("/etc/resolv.conf", "/mnt/resolv", "nameserver 127.0.0.1\noptions timeout:30\n");
    cover("/etc/nsswitch.conf", "/mnt/nsswitch", "hosts: dns\n");
    start_many(300, call_backend);
    ready();
}
