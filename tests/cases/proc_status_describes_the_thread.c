/* A thread's stat and status files give its own tid, name, mask and CPU time, afresh each time that
 * they are read. Another thread can rename the first, and so the process. */
#include "scenes.h"

static char text[8192];

static const char *reread(int fd) {
    MUST(lseek(fd, 0, SEEK_SET));
    return read_text(fd, text, sizeof text);
}

static long ticks_in(const char *stat) {
    const char *field = strrchr(stat, ')');
    for (int skipped = 0; skipped < 12; skipped++) field = strchr(field + 1, ' ');
    char *next;
    long user = strtol(field, &next, 10);
    return user + strtol(next, NULL, 10);
}

static void check_has(const char *all, const char *format, int number) {
    char wanted[64];
    snprintf(wanted, sizeof wanted, format, number);
    if (!strstr(all, wanted)) FAIL("wanted \"%s\" in \"%.200s\"", wanted, all);
}

static void *look_at_self(void *first) {
    int stat = MUST(open("/proc/thread-self/stat", O_RDONLY));
    int status = MUST(open("/proc/thread-self/status", O_RDONLY));
    MUST(prctl(PR_SET_NAME, "a) b"));
    mask(SIG_BLOCK, SIGUSR1);
    check_has(reread(stat), "%d (a) b) R ", gettid());
    check_has(reread(status), "\nPid:\t%d\n", gettid());
    CHECK(strstr(text, "Name:\ta) b\n") && strstr(text, "SigBlk:\t0000000000000200\n"));
    SPIN_UNTIL(ticks_in(reread(stat)) >= 3);

    text[MUST(readlink("/proc/thread-self", text, sizeof text))] = '\0';
    check_has(text, "/task/%d", gettid());
    int name = MUST(open("/proc/thread-self/comm", O_RDONLY));
    CHECK_FAILS(write(name, "x", 1), EBADF);
    CHECK_EQ(pread(name, text, sizeof text, 3), 2);
    close(name);
    CHECK_EQ(open("/dev/null", O_RDONLY), name);
    CHECK_STR(reread(name), "");

    CHECK_EQ(pthread_setname_np((pthread_t)first, "renamed"), 0);
    return (void *)(long)stat;
}

int main(void) {
    int stat = JOIN(START(look_at_self, pthread_self()));
    AWAIT(OUTCOME(pread(stat, text, sizeof text, 0)) == -ESRCH);
    MUST(prctl(PR_GET_NAME, text));
    CHECK_STR(text, "renamed");
    CHECK_STR(read_file("/proc/self/comm", text, sizeof text), "renamed\n");
    return passed();
}
