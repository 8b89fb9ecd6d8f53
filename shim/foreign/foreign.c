#include "shim/foreign/foreign.h"

#include "shim/foreign/closure.h"
#include "shim/foreign/rebind.h"
#include "shim/foreign/token.h"
#include "shim/state.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_QUOTED = 80 };

struct function {
    struct function *next;
    struct signature signature; /* its excerpts are not kept */
    atomic_bool found;
    char name[];
};

static struct function *functions;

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

static void complain(const struct signature *signature) {
    struct quotation text = quote(signature->text), culprit = quote(signature->culprit);
    if (signature->culprit.length)
        say("BARROW_FOREIGN: ignoring \"%s\": %s \"%s\"", text.text, signature->problem,
            culprit.text);
    else
        say("BARROW_FOREIGN: ignoring \"%s\": %s", text.text, signature->problem);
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

/* The setting is inherited by shells and helpers, which have no threads and rarely the library. */
static void report_missing(void) {
    if (!state_is_active()) return;
    for (const struct function *function = functions; function; function = function->next)
        if (!function->found)
            say("BARROW_FOREIGN: never found %s: no library that was loaded exports that function",
                quote((struct excerpt){function->name, strlen(function->name)}).text);
}

static void wrap_functions(void) {
    const char *failure = closures_start();
    if (failure) {
        say("ignoring BARROW_FOREIGN, which needs libffi: %s", failure);
        return;
    }
    if (!rebind_follow_loader())
        say("BARROW_FOREIGN will miss libraries loaded later: a debugger or a security policy "
            "keeps barrow from watching the loader");
    for (struct function *function = functions; function; function = function->next)
        rebind_each(function->name, wrap, function);
    atexit(report_missing);
}

void foreign_start(const char *signatures) {
    int saved = errno;
    struct signature_list list = {.rest = signatures};
    for (struct signature signature; signature_next(&list, &signature);) {
        if (!signature.problem) signature.problem = add_function(&signature);
        if (signature.problem) complain(&signature);
    }
    if (functions) wrap_functions();
    errno = saved;
}
