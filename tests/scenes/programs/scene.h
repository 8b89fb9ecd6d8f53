/* What the scenes share. A scene sets up an incident, prints "ready PID" and waits to be killed.
 * Its first comment tells the incident, and then the verdict that ../judge must find. */
#include "check.h"

#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>

static inline void start_many(int count, void *(*function)(void *)) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 256 << 10);
    for (long each = 0; each < count; each++) {
        pthread_t thread;
        CHECK_EQ(pthread_create(&thread, &attributes, function, (void *)each), 0);
        if (each % 8 == 7) sleep_ms(10); /* few are runnable at once */
    }
}

__attribute__((noreturn)) static inline void ready(void) {
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY); /* so that Yama lets the test look */
    dprintf(STDOUT_FILENO, "ready %d\n", getpid());
    for (;;) pause();
}

/* A service that never accepts, though the kernel takes connections and requests for it. */
static inline struct sockaddr_in silent_service(int backlog) {
    struct sockaddr_in address;
    MUST(listen(bind_loopback(SOCK_STREAM, &address), backlog));
    return address;
}

/* A macro, so that the scene's own function is the innermost. */
#define ASK(service)                                                                               \
    do {                                                                                           \
        char reply;                                                                                \
        int peer = connect_to(service);                                                            \
        CHECK(write(peer, "?", 1) == 1 && read(peer, &reply, 1) == 1);                             \
        close(peer);                                                                               \
    } while (0)

/* Like fork, but the child has a name of its own and dies with the scene. */
static inline pid_t fork_named(const char *name) {
    pid_t child = MUST(fork());
    if (child == 0) prctl(PR_SET_PDEATHSIG, SIGKILL), prctl(PR_SET_NAME, name);
    return child;
}

/* Mounts made from here on are private, and vanish with the scene. Call it before any thread. */
static inline void enter_private_mounts(void) {
    if (unshare(CLONE_NEWNS) != 0) skip("needs CAP_SYS_ADMIN");
    MUST(mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL));
    MUST(mount("scene", "/mnt", "tmpfs", 0, NULL));
}

/* A FUSE mount. Calls on it hang until somebody serves the descriptor. */
static inline int mount_fuse(const char *folder, const char *type) {
    char options[100];
    int fd = open("/dev/fuse", O_RDWR | O_CLOEXEC);
    if (fd < 0) skip("needs /dev/fuse");
    snprintf(options, sizeof options, "fd=%d,rootmode=40000,user_id=0,group_id=0", fd);
    MUST(mkdir(folder, 0755));
    MUST(mount("scene", folder, type, 0, options));
    return fd;
}
