/* The program replaces this process, so its pid, signals and exit status are its own. */
#include "base/text.h"
#include "commands/command.h"
#include "launch/preload.h"
#include "launch/program.h"
#include "shim/foreign/signature.h"
#include "shim/load/settings.h"

#include <assert.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define LEAN_TUNABLES "glibc.rtld.nns=1:glibc.rtld.optional_static_tls=0"

enum { CANNOT_EXECUTE = 126, NOT_FOUND = 127 }; /* as in the shell */

static const char *values[SETTING_COUNT], *lean;

static void add_flags(struct flag *flags) {
    static_assert(SETTING_COUNT + 1 < MOST_FLAGS, "room for every flag, and the end");
    for (size_t i = 0; i < SETTING_COUNT; i++) {
        const struct setting *setting = &setting_table[i];
        if (*setting->flag)
            *flags++ = (struct flag){setting->flag, setting->value, setting->help, &values[i], 0};
    }
    *flags = (struct flag){"lean", NULL, "shrink glibc's spare TLS, so that a G fits one page",
                           &lean, 0};
}

static void check_signatures(const char *text) {
    struct signature_list list = {.rest = text};
    for (struct signature signature; signature_next(&list, &signature);) {
        if (!signature.problem) continue;
        struct excerpt whole = signature.text, part = signature.culprit;
        fail_usage("--foreign (BARROW_FOREIGN) cannot use \"%s\": %s%s; see barrow(7)",
                   text_shortened(text_format("%.*s", (int)whole.length, whole.start), 200),
                   signature.problem,
                   part.length ? text_format(" \"%.*s\"", (int)part.length, part.start) : "");
    }
}

static void apply_settings(void) {
    struct settings parsed = {0};
    for (size_t i = 0; i < SETTING_COUNT; i++) {
        const struct setting *setting = &setting_table[i];
        if (values[i]) setenv(setting->variable, values[i], true);
        const char *text = getenv(setting->variable);
        if (!text || setting_apply(setting, text, &parsed)) continue;
        text = text_shortened(text_clean(text), 200);
        if (values[i])
            fail_usage("--%s %s (%s) is not %s", setting->flag, text, setting->variable,
                       setting->wanted);
        fail_usage("%s=%s is not %s; correct it or unset it", setting->variable, text,
                   setting->wanted);
    }
    if (parsed.foreign) check_signatures(parsed.foreign);
}

static int run(char **command) {
    apply_settings();
    /* glibc takes the last value, so the user's own tunables win. */
    if (lean) environment_list_add("GLIBC_TUNABLES", LEAN_TUNABLES, true);
    struct obstacle obstacle = program_obstacle(command[0]);
    const char *problem = obstacle.refuses_library ? NULL : preload_add_library();
    if (problem) fail("%s", problem);
    if (obstacle.text) say("running on kernel threads: %s", obstacle.text);
    execvp(command[0], command);
    int error = errno;
    say("cannot run %s: %s; check its %s", command[0], strerror(error),
        error == ENOENT ? "name and PATH" : "kind and permissions");
    return error == ENOENT ? NOT_FOUND : CANNOT_EXECUTE;
}

const struct command run_command = {
    .name = "run",
    .operands = "[--] COMMAND...",
    .summary = "Run a program on barrow",
    .examples = "  barrow run -- ./server --port 8080\n"
                "  barrow run --maxprocs 4 --stack 64k --lean -- ./server\n"
                "  barrow run --only mariadbd --debug summary -- mariadbd-safe\n",
    .least_operands = 1,
    .most_operands = NO_LIMIT,
    .add_flags = add_flags,
    .run = run,
};
