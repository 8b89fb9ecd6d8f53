#include "runtime/core/sysmon_identity.h"

#include "runtime/base/clock.h"
#include "runtime/base/policy.h"

#include <sched.h>
#include <sys/prctl.h>

static char earlier_name[16] PER_PROCESS;

/* Since Linux 6.12 a thread with a short slice preempts others when it wakes. Without that, sysmon
 * waits for milliseconds behind the very Ms that it should interrupt. */
static void set_slice(nanos slice) {
    struct kernel_policy attributes = {0};
    if (sys(SYS_sched_getattr, 0, &attributes, sizeof attributes) < 0) return;
    attributes.runtime = (uint64_t)slice;
    if (attributes.kind == SCHED_OTHER) sys(SYS_sched_setattr, 0, &attributes);
}

void sysmon_identity_assume(void) {
    sys(SYS_prctl, PR_GET_NAME, earlier_name);
    sys(SYS_prctl, PR_SET_NAME, "barrow-sysmon");
    set_slice(100 * MICROSECOND);
}

void sysmon_identity_shed(void) {
    set_slice(0);
    sys(SYS_prctl, PR_SET_NAME, earlier_name);
}
