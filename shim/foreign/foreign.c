#include "shim/foreign/foreign.h"

#include "runtime/base/base.h"
#include "shim/foreign/bracket.h"
#include "shim/foreign/closure.h"
#include "shim/foreign/rebind.h"
#include "shim/foreign/token.h"
#include "shim/load/load.h"

#include <errno.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_QUOTED = 80 };

struct function {
    struct function *next;
    struct signature signature; /* its excerpts are not kept */
    atomic_bool found;
    char name[];
};

struct complaint {
    struct complaint *next;
    char *text;
};

static struct function *functions;
static struct complaint *complaints, **complaints_end = &complaints;
static bool has_woken;
static pid_t reporter; /* the process that first woke, rather than each of its children */

/* A wrapper is a frame between caller and function, which these cannot bear. */
static const struct {
    const char *names, *problem;
} unwrappable[] = {
    {"setjmp _setjmp sigsetjmp __sigsetjmp getcontext vfork __vfork", "it returns twice"},
    {"longjmp _longjmp siglongjmp __longjmp_chk setcontext swapcontext", "it switches stacks"},
    {"dlopen dlmopen dlsym dlvsym dl_iterate_phdr", "it depends on who calls it"},
    {"__errno_location __tls_get_addr", "barrow's own wrapper needs it"},
};

/* Up to MOST_QUOTED bytes of it, with each run of blanks as one space. */
struct quotation {
    char text[MOST_QUOTED + sizeof "..."];
};

static struct quotation quote(struct excerpt excerpt) {
    struct quotation quotation = {""};
    size_t length = 0, i = 0;
    for (; i < excerpt.length && length < MOST_QUOTED; i++) {
        char c = strchr("\t\r\n", excerpt.start[i]) ? ' ' : excerpt.start[i];
        if (c != ' ' || (length && quotation.text[length - 1] != ' ')) quotation.text[length++] = c;
    }
    if (i < excerpt.length) memcpy(quotation.text + length, "...", 3);
    return quotation;
}

__attribute__((format(printf, 1, 2))) static void say_later(const char *format, ...) {
    struct complaint *complaint = calloc(1, sizeof *complaint);
    va_list arguments;
    va_start(arguments, format);
    bool made = complaint && vasprintf(&complaint->text, format, arguments) >= 0;
    va_end(arguments);
    if (!made) {
        free(complaint);
        return;
    }
    *complaints_end = complaint;
    complaints_end = &complaint->next;
}

void foreign_complain(void) {
    has_woken = true;
    while (complaints) {
        struct complaint *said = complaints;
        complaints = said->next;
        say("%s", said->text);
        free(said->text);
        free(said);
    }
    complaints_end = &complaints;
}

static void complain(const struct signature *signature) {
    struct quotation text = quote(signature->text), culprit = quote(signature->culprit);
    if (signature->culprit.length)
        say_later("BARROW_FOREIGN: ignoring \"%s\": %s \"%s\"", text.text, signature->problem,
                  culprit.text);
    else
        say_later("BARROW_FOREIGN: ignoring \"%s\": %s", text.text, signature->problem);
}

static bool passes_the_same(const struct signature *a, const struct signature *b) {
    return a->result == b->result && a->parameter_count == b->parameter_count &&
           !memcmp(a->parameters, b->parameters, a->parameter_count);
}

/* Returns NULL, or why it was not added. Repeating a declaration is harmless, as in C. */
static const char *add_function(const struct signature *signature) {
    struct excerpt name = signature->name;
    for (size_t i = 0; i < sizeof unwrappable / sizeof unwrappable[0]; i++)
        if (token_is((struct token){TOKEN_WORD, name}, unwrappable[i].names))
            return unwrappable[i].problem;

    struct function **link = &functions;
    for (; *link; link = &(*link)->next)
        if (!strncmp((*link)->name, name.start, name.length) && !(*link)->name[name.length])
            return passes_the_same(&(*link)->signature, signature)
                       ? NULL
                       : "it conflicts with an earlier declaration";
    if (!(*link = calloc(1, sizeof **link + name.length + 1))) return "memory has run out";
    (*link)->signature = *signature;
    memcpy((*link)->name, name.start, name.length);
    return NULL;
}

static void *wrap(void *const *real, void *context) {
    struct function *function = context;
    void *closure = closure_make(&function->signature, real);
    if (!closure)
        say("BARROW_FOREIGN: calling %s directly: the system gives no executable memory",
            function->name);
    function->found = true;
    return closure;
}

/* At the end, since until then the library may yet be loaded. */
static void report_missing(void) {
    if (getpid() != reporter) return;
    reporter = 0;
    for (const struct function *function = functions; function; function = function->next)
        if (!function->found)
            say("BARROW_FOREIGN: never found %s: no library that was loaded exports that function",
                quote((struct excerpt){function->name, strlen(function->name)}).text);
}

static NORETURN void (*real_exit)(int);

static void replace_exit(int status) {
    report_missing();
    real_exit(status);
}

static void watch_for_exit(void) {
    const struct function *missing = functions;
    while (missing && missing->found) missing = missing->next;
    if (!missing) return;
    atexit(report_missing);
    at_quick_exit(report_missing);
    if (rebind("_exit", replace_exit, (void **)&real_exit))
        rebind("_Exit", replace_exit, &(void *){NULL});
}

static void wrap_functions(void) {
    const char *failure = closures_start();
    if (failure) {
        say_later("ignoring BARROW_FOREIGN, which needs libffi: %s", failure);
        return;
    }
    if (!rebind_follow_loader())
        say_later(
            "BARROW_FOREIGN will miss libraries loaded later: a debugger or a security policy "
            "keeps barrow from watching the loader");
    for (struct function *function = functions; function; function = function->next)
        rebind_each(function->name, wrap, function);
    watch_for_exit();
}

void foreign_start(const char *signatures) {
    int saved = errno;
    struct signature_list list = {.rest = signatures};
    for (struct signature signature; signature_next(&list, &signature);) {
        if (!signature.problem) signature.problem = add_function(&signature);
        if (signature.problem) complain(&signature);
    }
    if (functions) wrap_functions();
    if (has_woken) foreign_complain(); /* in another library's constructor */
    errno = saved;
}

void foreign_resume(void) {
    if (!reporter) reporter = getpid();
    if (functions) brackets_resume();
}
