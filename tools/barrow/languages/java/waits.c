#include "languages/java/waits.h"

#include "base/text.h"
#include "languages/java/objects.h"
#include "languages/peek.h"

#include <string.h>

/* Bits of Thread.threadStatus, as JVMTI defines them. */
enum { SLEEPING = 0x40, PARKED = 0x200, BLOCKED_ON_MONITOR = 0x400 };

/* What a parked thread's blocker is, by the start of its class's name in java.util.concurrent. */
static const struct blocker {
    const char *class;
    enum language_wait_kind kind;
    const char *what;
    const char *owners[2]; /* its fields that may hold a Thread */
} blockers[] = {
    {"locks.ReentrantLock$", LANGUAGE_WAIT_LOCK, "ReentrantLock", {"exclusiveOwnerThread"}},
    {"locks.ReentrantReadWriteLock$",
     LANGUAGE_WAIT_LOCK,
     "ReentrantReadWriteLock",
     {"exclusiveOwnerThread", "firstReader"}},
    {"locks.StampedLock", LANGUAGE_WAIT_LOCK, "StampedLock", {NULL}},
    {"locks.AbstractQueued", LANGUAGE_WAIT_CONDITION, "Condition", {NULL}},
    {"Semaphore$", LANGUAGE_WAIT_PERMIT, "Semaphore", {NULL}},
    {"CountDownLatch$", LANGUAGE_WAIT_RESULT, "CountDownLatch", {NULL}},
    {"Phaser", LANGUAGE_WAIT_RESULT, "Phaser", {NULL}},
    {"FutureTask", LANGUAGE_WAIT_RESULT, "Future", {"runner"}},
    {"ScheduledThreadPoolExecutor$ScheduledFutureTask", LANGUAGE_WAIT_RESULT, "Future", {"runner"}},
    {"CompletableFuture$", LANGUAGE_WAIT_RESULT, "CompletableFuture", {NULL}},
};

/* What a wait to be notified means, by the end of the name of a method that it is in. */
static const struct purpose {
    const char *method;
    enum language_wait_kind kind;
    const char *what;
} purposes[] = {
    {"ThreadPoolExecutor.getTask", LANGUAGE_WAIT_WORK, "ThreadPoolExecutor"},
    {"ForkJoinPool.runWorker", LANGUAGE_WAIT_WORK, "ForkJoinPool"},
    {"java.util.TimerThread.mainLoop", LANGUAGE_WAIT_WORK, "Timer"},
    {"java.util.concurrent.DelayScheduler.loop", LANGUAGE_WAIT_WORK, "ForkJoinPool"},
    {"java.lang.ProcessImpl.waitFor", LANGUAGE_WAIT_RESULT, "child process"},
    {"ForkJoinTask.join", LANGUAGE_WAIT_RESULT, "ForkJoinTask"},
    {"ForkJoinTask.get", LANGUAGE_WAIT_RESULT, "ForkJoinTask"},
    {"CyclicBarrier.await", LANGUAGE_WAIT_RESULT, "CyclicBarrier"},
    {"Queue.put", LANGUAGE_WAIT_PERMIT, "full BlockingQueue"},
    {"Queue.offer", LANGUAGE_WAIT_PERMIT, "full BlockingQueue"},
    {"Queue.take", LANGUAGE_WAIT_CONDITION, "BlockingQueue"},
    {"Queue.poll", LANGUAGE_WAIT_CONDITION, "BlockingQueue"},
};

static bool ends_with(const char *text, const char *end) {
    size_t length = strlen(text), end_length = strlen(end);
    return length >= end_length && !strcmp(text + length - end_length, end);
}

/* The outermost of the library's calls is the one that the program made. A server's own queue and
 * pool, such as Tomcat's, may come between, so those that are named like the library's count too.
 */
static void refine(struct language_wait *wait, const struct java_frames *frames) {
    for (size_t i = 0; i < frames->count; i++) {
        const struct frame *frame = frames->calls[i]->shown;
        const struct purpose *found = NULL;
        for (size_t j = 0; j < COUNT_OF(purposes); j++)
            if (ends_with(frame->function, purposes[j].method)) found = &purposes[j];
        if (!found && !frame->system) return;
        if (!found) continue;
        wait->kind = found->kind;
        wait->what = text_clean(found->what);
        if (found->kind != LANGUAGE_WAIT_CONDITION) return;
    }
}

static bool is_in(const struct java_frames *frames, const char *method) {
    for (size_t i = 0; i < frames->count && frames->calls[i]->shown->system; i++)
        if (!strcmp(frames->calls[i]->shown->function, method)) return true;
    return false;
}

static const char *simple_name(const struct java_layout *layout, uint64_t class) {
    const char *name = java_class_name(layout, class), *dot = strrchr(name, '.');
    return dot ? dot + 1 : name;
}

/* "Bank.ledger", if the object is in a static field of the innermost class of the program's. */
static const char *variable_of(const struct java_layout *layout, const struct java_frames *frames,
                               uint64_t object) {
    for (size_t i = 0; object && i < frames->count; i++) {
        if (frames->calls[i]->shown->system) continue;
        const char *name = java_static_name_of(layout, frames->calls[i]->class, object);
        return *name ? text_format("%s.%s", simple_name(layout, frames->calls[i]->class), name)
                     : NULL;
    }
    return NULL;
}

static uint64_t object_of(const struct java_layout *layout, uint64_t monitor) {
    uint64_t field = monitor + layout->monitor_object;
    return java_object_at(layout, layout->version >= 16 ? peek64(field) : field);
}

static const char *describe_monitor(const struct java_layout *layout,
                                    const struct java_frames *frames, uint64_t object) {
    const char *variable = variable_of(layout, frames, object);
    if (variable) return text_format("monitor of %s", variable);
    const char *class = java_class_name(layout, java_class_of(layout, object));
    if (!strcmp(class, "java.lang.Class"))
        return text_format("monitor of class %s",
                           java_class_name(layout, java_class_of_mirror(layout, object)));
    return *class ? text_format("monitor of a %s", class) : text_clean("monitor");
}

static bool has_on_lock_stack(const struct java_layout *layout, uint64_t thread, uint64_t object) {
    enum { CAPACITY = 8 };
    uint64_t stack = thread + layout->thread_lock_stack, base = stack + layout->lock_stack_base;
    uint64_t top = thread + peek32(stack + layout->lock_stack_top);
    for (uint64_t entry = base; entry < top && entry < base + 8 * CAPACITY; entry += 8)
        if (peek64(entry) == object) return true;
    return false;
}

/* A monitor names its owner by address, or from 24 by id. But if the owner locked the object before
 * there was a monitor, it names a place on the owner's stack, or says that the object is in the
 * owner's short list of what it has locked. */
static bool owns(const struct java_layout *layout, uint64_t thread, uint64_t monitor,
                 uint64_t owner) {
    enum { ANONYMOUS = 1 };
    if (owner == ANONYMOUS) {
        owner = layout->monitor_stack_locker ? peek64(monitor + layout->monitor_stack_locker) : 0;
        if (!owner)
            return layout->thread_lock_stack &&
                   has_on_lock_stack(layout, thread, object_of(layout, monitor));
    } else if (layout->thread_owner_id) {
        return peek64(thread + layout->thread_owner_id) == owner;
    }
    return owner == thread || peek64(thread + layout->thread_stack_base) - owner <=
                                  peek64(thread + layout->thread_stack_size);
}

static pid_t owner_of(struct java *java, uint64_t monitor) {
    const struct java_layout *layout = &java->layout;
    uint64_t owner = peek64(monitor + layout->monitor_owner);
    if (!owner) return 0;
    size_t known = java->owners.count;
    struct map_entry *entry =
        map_insert(&java->owners, (uint64_t[]){monitor, owner}, 2 * sizeof owner);
    for (size_t i = 0; java->owners.count > known && i < java->count && !entry->value; i++)
        if (owns(layout, java->threads[i], monitor, owner)) entry->value = (void *)java->threads[i];
    return java_thread_tid(layout, (uint64_t)entry->value);
}

static struct language_wait wait_for_monitor(struct java *java, uint64_t monitor, bool to_enter,
                                             const struct java_frames *frames) {
    const struct java_layout *layout = &java->layout;
    uint64_t object = object_of(layout, monitor);
    if (!to_enter && is_in(frames, "java.lang.Thread.join"))
        return (struct language_wait){LANGUAGE_WAIT_JOIN, text_clean("thread"), monitor,
                                      java_object_tid(layout, object)};
    struct language_wait wait = {to_enter ? LANGUAGE_WAIT_LOCK : LANGUAGE_WAIT_CONDITION,
                                 describe_monitor(layout, frames, object), monitor, 0};
    if (to_enter)
        wait.owner = owner_of(java, monitor);
    else
        refine(&wait, frames);
    return wait;
}

/* The program may have subclassed one of the library's blockers, or built a lock on its parts. */
static struct blocker kind_of_blocker(const struct java_layout *layout, uint64_t blocker) {
    static const char package[] = "java.util.concurrent.";
    uint64_t class = java_class_of(layout, blocker);
    const char *name = java_class_name(layout, class);
    for (size_t i = 0; i < COUNT_OF(blockers) && text_starts_with(name, package); i++)
        if (text_starts_with(name + strlen(package), blockers[i].class)) return blockers[i];
    const char *what = *name ? simple_name(layout, class) : "LockSupport.park";
    if (java_object_field(layout, blocker, "exclusiveOwnerThread"))
        return (struct blocker){name, LANGUAGE_WAIT_LOCK, what, {"exclusiveOwnerThread"}};
    if (java_field(layout, blocker, "runner") && java_field(layout, blocker, "outcome"))
        return (struct blocker){name, LANGUAGE_WAIT_RESULT, "Future", {"runner"}};
    return (struct blocker){name, LANGUAGE_WAIT_CONDITION, what, {NULL}};
}

static struct language_wait wait_while_parked(const struct java_layout *layout, uint64_t thread,
                                              const struct java_frames *frames) {
    uint64_t blocker =
        java_object_field(layout, java_thread_mounted(layout, thread), "parkBlocker");
    struct blocker kind = kind_of_blocker(layout, blocker);
    struct language_wait wait = {kind.kind, text_clean(kind.what), blocker ?: thread, 0};
    for (size_t i = 0; i < COUNT_OF(kind.owners) && kind.owners[i] && !wait.owner; i++)
        wait.owner = java_object_tid(layout, java_object_field(layout, blocker, kind.owners[i]));
    if (wait.kind == LANGUAGE_WAIT_CONDITION) refine(&wait, frames);
    const char *variable = variable_of(layout, frames, blocker);
    if (variable) wait.what = text_format("%s %s", wait.what, variable);
    return wait;
}

/* Nothing records which class it is, but the machine's own frames, under the anchor, have it. */
static struct language_wait wait_for_initializer(struct java *java, uint64_t thread,
                                                 const struct native_thread *native) {
    enum { MOST_BYTES = 8 << 10 };
    const struct java_layout *layout = &java->layout;
    uint64_t start = native->view->registers.rsp,
             end = peek64(thread + layout->thread_anchor + layout->anchor_sp);
    for (uint64_t at = start; layout->class_initializer && at < end && at - start < MOST_BYTES;
         at += 8) {
        uint64_t class = peek64(at);
        uint64_t other = peek_may_be_pointer(class) ? peek64(class + layout->class_initializer) : 0;
        if (other == thread || !java_is_thread(java, other)) continue;
        uint64_t constants = peek64(class + layout->class_constants);
        if (!peek_may_be_pointer(constants) || peek64(constants + layout->constants_class) != class)
            continue;
        return (struct language_wait){
            LANGUAGE_WAIT_LOCK,
            text_format("initialization of class %s", java_class_name(layout, class)), class,
            java_thread_tid(layout, other)};
    }
    return (struct language_wait){0};
}

struct language_wait java_wait_of(struct java *java, uint64_t thread,
                                  const struct java_frames *frames,
                                  const struct native_thread *native) {
    const struct java_layout *layout = &java->layout;
    uint64_t object = java_thread_object(layout, thread);
    uint64_t holder = layout->version >= 19 ? java_object_field(layout, object, "holder") : object;
    uint32_t status = peek32(java_field(layout, holder, "threadStatus"));
    uint64_t entering = peek64(thread + layout->thread_entering),
             waiting = peek64(thread + layout->thread_waiting);
    /* One of a monitor's waiters wakes now and then to look at it, and is waiting all the same. */
    if (!native->futex && (!entering || owner_of(java, entering) == native->own_tid))
        return (struct language_wait){0};
    /* A wait that no Java code asked for is the machine's own. */
    if (!entering && !(status & (PARKED | SLEEPING)) &&
        !text_starts_with(frames->calls[0]->shown->function, "java.lang.Object.wait")) {
        struct language_wait wait = wait_for_initializer(java, thread, native);
        if (wait.kind) return wait;
    }
    /* A thread that has been notified must enter the monitor again. */
    if (entering || waiting)
        return wait_for_monitor(java, entering ?: waiting, entering || status & BLOCKED_ON_MONITOR,
                                frames);
    if (status & PARKED) return wait_while_parked(layout, thread, frames);
    if (status & SLEEPING)
        return (struct language_wait){LANGUAGE_WAIT_SLEEP, text_clean("Thread.sleep"), 0, 0};
    return (struct language_wait){0};
}
