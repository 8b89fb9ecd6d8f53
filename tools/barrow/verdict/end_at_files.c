/* Chains that end at a filesystem, in a call or in a page fault. */
#include "verdict/endings.h"

#include "base/text.h"
#include "report/causes.h"
#include "target/faults.h"

#define SLOW_CALL (100 * MILLISECOND)

enum { LEAST_BUSY_CROWD = 16 };

/* Whether every thread that waited there at the first look still does. On barrow, a queued call may
 * since have been given a kernel thread, which is no progress. */
static bool nothing_completes(const struct trouble *trouble) {
    const struct looks *looks = trouble->graph->looks;
    const struct snapshot *first = looks->all[0];
    size_t witnesses = 0;
    for (const struct thread *thread = first->threads; thread < first->threads + first->count;
         thread++) {
        struct wait wait = wait_of(first, thread);
        if (wait.type != trouble->root->wait.type || wait.object != trouble->root->wait.object)
            continue;
        const struct conduct *conduct = conduct_of(looks, thread);
        if (conduct->is_gone || conduct->moved || (conduct->woke && thread->state != THREAD_QUEUED))
            return false;
        witnesses++;
    }
    return looks->count > 1 && witnesses > 0;
}

static struct ending judge(const struct trouble *trouble, const struct mount *mount,
                           const char *what) {
    const struct node *root = trouble->root;
    size_t count = root->threads.count;
    const char *where = mount ? text_format("%s (%s)", mount->name, mount->type) : "The filesystem";
    const char *check =
        mount && mount->served ? "the server behind it" : "its disk (dmesg, iostat -x)";
    if (nothing_completes(trouble))
        return (struct ending){
            .kind = "dead_mount",
            .text =
                text_format(". %s does not answer: no %s there has completed in %s of watching.",
                            where, what, text_duration(trouble->graph->looks->span)),
            .advice = text_format("Check %s, or unmount it by force. Make no more calls there "
                                  "while one is outstanding.",
                                  check)};
    bool are_slow = count >= LEAST_CROWD && root->longest_wait >= SLOW_CALL;
    if (!are_slow && count < LEAST_BUSY_CROWD && !trouble->has_queue) return (struct ending){0};
    const char *state =
        trouble->graph->looks->count == 1
            ? "is slow, or does not answer"
            : text_format("is slow: %ss there complete, but not as fast as they are made", what);
    return (struct ending){.kind = "slow_disk",
                           .text = text_format(". %s %s.", where, state),
                           .is_faint = !are_slow && !trouble->has_queue};
}

struct ending ending_at_file(const struct trouble *trouble) {
    const struct thread *thread = trouble->threads->example;
    struct ending ending = judge(trouble, thread->call.mount, "call");
    if (ending.kind && !ending.advice)
        ending.advice = cause_advice(trouble->graph->snapshot, thread);
    return ending;
}

struct ending ending_at_fault(const struct trouble *trouble) {
    if (!judge(trouble, NULL, "fault").kind) return (struct ending){0};
    struct faulting_file file = faulting_file_of(&trouble->graph->snapshot->mounts);
    struct ending ending = judge(trouble, file.mount, "fault");
    if (file.path) {
        ending.text =
            text_format(", inferred to be on the mapped file %s%s", file.path, ending.text);
        link_add(&ending.beyond, NULL, "The file that is most likely being read in", file.path)
            ->inferred = true;
    } else {
        ending.text = file.swaps ? ". The process has memory in swap."
                                 : ". The kernel does not say on which memory.";
        ending.kind = file.swaps ? "swapping" : "unknown";
        ending.advice = "Check for swapping (vmstat 1), and for a limit on the process's memory.";
    }
    ending.advice = ending.advice
                        ?: "Move the file to a faster disk, give the page cache room for it, or "
                           "read it ahead with madvise.";
    return ending;
}
