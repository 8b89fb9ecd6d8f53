/* A Landlock ruleset restricts the thread that enforces it and what that starts, and no other, even
 * after that thread has ended. */
#include "scenes.h"
#include <linux/landlock.h>

static void check_allowed(void) { close(MUST(open(".", O_RDONLY))); }
static void check_denied(void) { CHECK_FAILS(open(".", O_RDONLY), EACCES); }

static long restrict_self(long ruleset) {
    MUST(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
    MUST(syscall(SYS_landlock_restrict_self, ruleset, 0));
    check_with_heirs(check_denied);
    dismiss(gather(check_denied));
    return 0;
}

int main(void) {
    struct landlock_ruleset_attr rules = {.handled_access_fs = LANDLOCK_ACCESS_FS_READ_DIR};
    MUST(chdir("/"));
    struct bystanders *others = gather(check_allowed);
    long ruleset = syscall(SYS_landlock_create_ruleset, &rules, sizeof rules, 0);
    if (ruleset < 0) skip("no Landlock");
    finish(begin(restrict_self, ruleset));
    dismiss(gather(check_allowed));
    restrict_self(ruleset);
    dismiss(others);
    return passed();
}
