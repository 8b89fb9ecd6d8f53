/* A look in a child process. The child writes one line of JSON last; whatever it wrote before that
 * is what it would have said on stderr. */
#include "documents/documents.h"

#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PATIENCE_SECONDS = 60 };

static _Noreturn void look_and_exit(pid_t pid, int result) {
    sigset_t none;
    sigemptyset(&none);
    for (int number = 1; number < NSIG; number++) signal(number, SIG_DFL);
    sigprocmask(SIG_SETMASK, &none, NULL);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    alarm(PATIENCE_SECONDS);
    dup2(result, STDOUT_FILENO);
    dup2(result, STDERR_FILENO);

    struct snapshot *snapshot = snapshot_take(formatted("%d", pid));
    struct groups groups = dump_groups(snapshot, false);
    json_object *both = json_object_new_object();
    json_object_object_add(both, "dump", dump_document(snapshot, &groups));
    json_object_object_add(both, "why", why_document(snapshot));
    print_json(both);
    _exit(fflush(stdout) != 0);
}

struct pending_look documents_begin(pid_t pid) {
    int ends[2];
    fflush(NULL);
    pid_t child = pipe2(ends, O_CLOEXEC) == 0 ? fork() : -1;
    if (child < 0) fail("cannot start a process to look at %d: %s", pid, strerror(errno));
    if (child == 0) look_and_exit(pid, ends[1]);
    close(ends[1]);
    return (struct pending_look){child, ends[0]};
}

json_object *documents_finish(struct pending_look look, const char **problem) {
    static const char prefix[] = "barrow: ";
    json_object *both = NULL;
    char *line = NULL;
    FILE *result = fdopen(look.result, "r");
    *problem = "the look was cut short";
    for (size_t size = 0; result && getline(&line, &size, result) > 0;) {
        line[strcspn(line, "\n")] = '\0';
        if (text_starts_with(line, prefix))
            *problem = text_clean(line + strlen(prefix));
        else if (!both)
            both = json_tokener_parse(line);
    }
    free(line);
    if (result) fclose(result);
    while (waitpid(look.child, NULL, 0) < 0 && errno == EINTR) continue;
    return both;
}
