/* setfsuid, a raw set-id call, capset, a smaller bounding set and no_new_privs bind the calling
 * thread and what it starts for good, also in calls that do file I/O, and no other thread. */
#include "scenes.h"
#include <linux/capability.h>
#include <sys/fsuid.h>

enum { FSUID, UID, CAPABILITIES, BOUNDING, NO_NEW_PRIVS, KINDS, NOBODY = 65534 };

static int kind, secret;

static long drop(void) {
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, gettid()};
    struct __user_cap_data_struct none[2] = {{0}};
    switch (kind) {
    case FSUID: setfsuid(NOBODY); return setfsuid(-1) == NOBODY ? 0 : -1;
    case UID: return syscall(SYS_setresuid, NOBODY, NOBODY, NOBODY);
    case CAPABILITIES: MUST(syscall(SYS_capset, &header, none)); return 0;
    case BOUNDING: return prctl(PR_CAPBSET_DROP, CAP_CHOWN);
    default: return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    }
}

static bool is_dropped(void) {
    if (kind == BOUNDING) return !prctl(PR_CAPBSET_READ, CAP_CHOWN);
    if (kind == NO_NEW_PRIVS) return prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0);
    return fchown(secret, 1, 1) != 0;
}

static void check_kept(void) {
    if (is_dropped()) FAIL("kind %d: wanted the privilege kept, got it dropped", kind);
}

static void check_dropped(void) {
    if (!is_dropped()) FAIL("kind %d: wanted the privilege dropped, got it back", kind);
}

static long drop_own(long unused UNUSED) {
    if (drop() == 0) check_with_heirs(check_dropped);
    return 0;
}

static void drop_in_first_thread(long unused UNUSED) {
    struct bystanders *others = gather(check_kept);
    drop_own(0);
    dismiss(others);
}

int main(void) {
    become_threaded();
    secret = MUST(memfd_create("secret", 0));
    for (kind = 0; kind < KINDS; kind++) {
        if (is_dropped()) continue; /* without root, only no_new_privs is left */
        struct bystanders *others = gather(check_kept);
        finish(begin(drop_own, 0));
        check_with_heirs(check_kept);
        dismiss(others);
        CHECK_EQ(reap(start_child(drop_in_first_thread, 0)), 0);
    }
    return passed();
}
