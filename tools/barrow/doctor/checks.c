#include "doctor/checks.h"

#include "base/text.h"
#include "doctor/environment.h"
#include "doctor/image.h"
#include "doctor/sandbox.h"
#include "monitor/identity.h"
#include "target/proc.h"

#include <string.h>
#include <unistd.h>

static struct sandbox sandbox;

static void add(struct checks *checks, const char *name, struct result result) {
    *APPEND(checks->all, checks->count) = (struct check){name, result};
}

static void add_probe(struct checks *checks, const struct probe *probe) {
    /* That can be tried only where barrow runs. */
    if (!strcmp(probe->name, "parking") && checks_outcome_of(checks, "trial") != OUTCOME_OK) return;
    struct result result = probe->run();
    result.remedy = probe->remedy;
    add(checks, probe->name, result);
}

struct checks checks_of_machine(void) {
    struct checks checks = {0};
    for (size_t i = 0; i < probe_count; i++) add_probe(&checks, &probes[i]);
    add(&checks, "settings", environment_check(environ, NULL));
    return checks;
}

/* What the library made of the process, if that has loaded it. */
static struct result check_state(struct process *process, char *const *environment) {
    struct identity identity;
    identity_read(&identity, process);
    const char *preload = environment ? environment_value(environment, "LD_PRELOAD") : NULL;
    if (process->state == PROCESS_ACTIVE)
        return (struct result){OUTCOME_OK, text_format("on barrow %s", identity.release), NULL};
    if (!strcmp(identity.reason, BARROW_NOTE_EXCLUDED))
        return (struct result){OUTCOME_LIMITED, "left out: " BARROW_NOTE_EXCLUDED,
                               "To run it on barrow, add its name there and restart it."};
    if (process->state == PROCESS_NATIVE)
        return (struct result){OUTCOME_FAILED, text_format("stayed native: %s", identity.reason),
                               "Mend that, and restart it."};
    if (process->state == PROCESS_DORMANT)
        return (struct result){OUTCOME_OK, "barrow is loaded, and waits for a first thread", NULL};
    if (preload && strstr(preload, "libbarrow"))
        return (struct result){
            OUTCOME_LIMITED, text_clean(text_format("LD_PRELOAD=%s did not load barrow", preload)),
            "Check that this path can be read where the process runs; its stderr says more."};
    return (struct result){OUTCOME_OK, "on kernel threads", NULL};
}

/* Its rules cannot be tried from outside. */
static const char *security_label_of(const struct process *process) {
    char ours[256] = "", theirs[256] = "";
    proc_read(getpid(), "attr/current", ours, sizeof ours);
    proc_read(process->live_tid, "attr/current", theirs, sizeof theirs);
    if (!*theirs || !strcmp(ours, theirs) || strstr(theirs, "unconfined")) return NULL;
    theirs[strcspn(theirs, "\n")] = '\0';
    return text_clean(theirs);
}

static struct result check_sandbox(const struct process *process) {
    const char *label = security_label_of(process),
               *filters = sandbox.filter_count ? text_count(sandbox.filter_count, "seccomp filter")
                                               : "no seccomp filter";
    if (sandbox.filter_count && !sandbox.filters && !sandbox.is_ours)
        return (struct result){OUTCOME_UNKNOWN, text_format("%s, which cannot be read", filters),
                               "Run this as root on the host, or run barrow doctor with no pid "
                               "inside the same sandbox."};
    if (sandbox.code == CODE_SEALED)
        return (struct result){OUTCOME_OK, text_format("%s, and PR_SET_MDWE", filters), NULL};
    if (sandbox.filters && sandbox.inherited < sandbox.filter_count)
        return (struct result){
            OUTCOME_LIMITED,
            text_format("%s, of which it installed %zu itself", filters,
                        sandbox.filter_count - sandbox.inherited),
            "Those were not tried. A thread under a filter of its own keeps a kernel thread, and a "
            "strict filter makes waits hold one, so it may gain less."};
    if (label)
        return (struct result){OUTCOME_LIMITED, text_format("%s, and the label %s", filters, label),
                               "That policy was not tried. It must let the process map "
                               "libbarrow.so and write to code."};
    if (sandbox.code == CODE_UNKNOWN)
        return (struct result){OUTCOME_LIMITED,
                               text_format("%s; PR_SET_MDWE could not be ruled out", filters),
                               "Make sure that its unit has MemoryDenyWriteExecute=no, or run this "
                               "as root while no debugger is attached."};
    return (struct result){OUTCOME_OK, filters, NULL};
}

static int enter_sandbox(void) { return sandbox_enter(&sandbox); }

struct checks checks_of_process(struct process *process) {
    struct checks checks = {0};
    char **environment = environment_of(process);
    add(&checks, "state", check_state(process, environment));
    if (environment) add(&checks, "settings", environment_check(environment, process));
    if (process->state == PROCESS_ACTIVE) return checks;

    add(&checks, "program", image_check_program(process));
    add(&checks, "libc", image_check_libc(process));
    sandbox = sandbox_of(process);
    add(&checks, "sandbox", check_sandbox(process));
    for (const struct probe *probe = probes; probe < probes + probe_count; probe++) {
        probe_confinement = probe->subject == OF_SANDBOX ? enter_sandbox : NULL;
        if (probe->subject != OF_COMMAND) add_probe(&checks, probe);
    }
    return checks;
}

enum outcome checks_outcome(const struct checks *checks) {
    enum outcome gravest = OUTCOME_OK;
    for (size_t i = 0; i < checks->count; i++)
        if (checks->all[i].result.outcome > gravest) gravest = checks->all[i].result.outcome;
    return gravest;
}

enum outcome checks_outcome_of(const struct checks *checks, const char *name) {
    for (size_t i = 0; i < checks->count; i++)
        if (!strcmp(checks->all[i].name, name)) return checks->all[i].result.outcome;
    return OUTCOME_OK;
}
