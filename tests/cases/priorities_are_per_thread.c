/* Niceness, scheduling policy, I/O priority, timer slack, personality and memory policy stay with
 * the thread that set them and pass to what it starts, never to others. Some can be set by tid. */
#include "scenes.h"
#include <linux/mempolicy.h>
#include <sys/personality.h>

enum { NICE, POLICY, IO_PRIORITY, SLACK, PERSONA, MEMORY, KINDS, IO_THREAD = 1, IO_IDLE = 3 << 13 };

static const long changed[] = {19, SCHED_BATCH, IO_IDLE, 123456, ADDR_NO_RANDOMIZE, MPOL_LOCAL};
static long kind, original;
static atomic_bool set_by_other;

static long get(pid_t tid) {
    int mode = -1;
    switch (kind) {
    case NICE: return getpriority(PRIO_PROCESS, tid);
    case POLICY: return sched_getscheduler(tid);
    case IO_PRIORITY: return syscall(SYS_ioprio_get, IO_THREAD, tid);
    case SLACK: return prctl(PR_GET_TIMERSLACK);
    case PERSONA: return personality(0xffffffff);
    default: syscall(SYS_get_mempolicy, &mode, NULL, 0, NULL, 0); return mode;
    }
}

static long set(pid_t tid) {
    long value = changed[kind];
    switch (kind) {
    case NICE: return setpriority(PRIO_PROCESS, tid, value);
    case POLICY: return sched_setscheduler(tid, value, &(struct sched_param){0});
    case IO_PRIORITY: return syscall(SYS_ioprio_set, IO_THREAD, tid, value);
    case SLACK: return prctl(PR_SET_TIMERSLACK, value);
    case PERSONA: return personality(value);
    default: return syscall(SYS_set_mempolicy, value, NULL, 0);
    }
}

static void check_original(void) {
    if (get(0) != original) FAIL("kind %ld: wanted it unchanged, got %ld", kind, get(0));
}

static void check_changed(void) {
    if (get(0) != changed[kind]) FAIL("kind %ld: wanted it changed, got %ld", kind, get(0));
}

static long change_own(long unused UNUSED) {
    if (set(0) < 0) return false;
    check_with_heirs(check_changed);
    return true;
}

static long be_changed(long unused UNUSED) {
    AWAIT(set_by_other);
    check_with_heirs(check_changed);
    return 0;
}

int main(void) {
    for (kind = 0; kind < KINDS; kind++) {
        original = get(0);
        struct bystanders *others = gather(check_original);
        if (finish(begin(change_own, 0)) && kind <= IO_PRIORITY) {
            set_by_other = false;
            struct errand *target = begin(be_changed, 0);
            MUST(set(target->tid));
            CHECK_EQ(get(target->tid), changed[kind]);
            set_by_other = true;
            finish(target);
        }
        check_with_heirs(check_original);
        dismiss(others);
    }
    return passed();
}
