#include "graph/purpose.h"

#include "base/text.h"
#include "report/describe.h"

#include <ctype.h>
#include <string.h>

enum { MOST_FUNCTIONS = 3 };

/* A name has a purpose if it has one of `words`, and one of `with` unless that is NULL. The first
 * row that fits counts. */
static const struct meaning {
    enum purpose purpose;
    const char *words, *with;
} meanings[] = {
    {PURPOSE_WORK, "idle", NULL},
    {PURPOSE_RESULT, "child children sub dependency dependencies nested all", "wait await join"},
    {PURPOSE_WORK, "work job jobs task tasks event events request requests message item items",
     "get next take fetch has have pending available pop for acquire new"},
    {PURPOSE_POOL, "borrow checkout lease reserve throttle limiter admit permit permits slot slots",
     NULL},
    {PURPOSE_POOL, "conn conns connection connections session token tokens buffer resource handle",
     "get take obtain acquire pool free available returned"},
    {PURPOSE_ROOM, "push put enqueue submit offer full space room", NULL},
    {PURPOSE_WORK, "pop dequeue empty nonempty consume", NULL},
    {PURPOSE_RESULT,
     "result results future promise subtask subtasks reply response answer barrier latch", NULL},
    {PURPOSE_RESULT, "finish finished done complete completed completion flush commit ack",
     "wait await"},
    {PURPOSE_LOCK, "lock rdlock wrlock", NULL},
    {PURPOSE_POOL, "acquire", NULL},
    {PURPOSE_WORK, "work jobs tasks", NULL},
};

/* A wrapper of a primitive is named for how it waits, and not for why. */
static const char PRIMITIVES[] =
    "sem sema semaphore cond condvar condition futex monitor park parker py";

static bool is_listed(const char *word, size_t length, const char *words) {
    for (const char *each = words; *each; each += strspn(each, " ")) {
        size_t each_length = strcspn(each, " ");
        if (each_length == length && !strncasecmp(each, word, length)) return true;
        each += each_length;
    }
    return false;
}

bool name_has_word(const char *name, const char *words) {
    while (*name) {
        size_t length = isalpha((unsigned char)*name) != 0;
        bool shouts = length && isupper((unsigned char)name[0]) && isupper((unsigned char)name[1]);
        while (length && (shouts ? isupper((unsigned char)name[length]) &&
                                       !islower((unsigned char)name[length + 1])
                                 : islower((unsigned char)name[length])))
            length++;
        if (length && is_listed(name, length, words)) return true;
        name += length ?: 1;
    }
    return false;
}

/* The function and its class, without packages, template arguments or parameters. */
static const char *short_name(const struct frame *frame) {
    char name[256];
    size_t length = 0, last = 0, before_last = 0;
    int depth = 0;
    for (const char *c = describe_function(frame->function); *c && length + 1 < sizeof name; c++) {
        depth += *c == '<';
        if (depth == 0) name[length++] = *c;
        depth -= *c == '>' && depth > 0;
        if (depth == 0 && (*c == '.' || (*c == ':' && c[1] != ':')))
            before_last = last, last = length;
    }
    return text_format("%.*s", (int)(length - before_last), name + before_last);
}

bool stack_has_word(const struct stack *stack, const char *words) {
    for (size_t i = 0, own = 0; i < stack->depth && own < MOST_FUNCTIONS; i++) {
        own += !stack->frames[i]->system;
        if (stack->frames[i]->named && name_has_word(short_name(stack->frames[i]), words))
            return true;
    }
    return false;
}

static enum purpose purpose_of_name(const char *name) {
    for (const struct meaning *row = meanings; row < meanings + COUNT_OF(meanings); row++)
        if (name_has_word(name, row->words) && (!row->with || name_has_word(name, row->with)))
            return row->purpose;
    return PURPOSE_UNKNOWN;
}

/* The function in which a thread began is named for its whole life, so it tells only of a wait that
 * it makes itself. */
static enum purpose find_purpose(const struct stack *stack, const char *variable) {
    const char *outermost = describe_outermost(stack);
    enum purpose purpose = variable ? purpose_of_name(variable) : PURPOSE_UNKNOWN;
    if (purpose == PURPOSE_LOCK) purpose = PURPOSE_UNKNOWN; /* Java waits on objects called so */
    for (size_t i = 0, own = 0; !purpose && i < stack->depth && own < MOST_FUNCTIONS; i++) {
        const struct frame *frame = stack->frames[i];
        if (!frame->named) continue;
        const char *name = short_name(frame);
        if (name_has_word(name, "contended")) return PURPOSE_LOCK;
        if (frame->system) {
            if (own == 0 && name_has_word(name, "future barrier latch")) return PURPOSE_RESULT;
            if (own == 0 && name_has_word(name, "receiver recv")) return PURPOSE_WORK;
        } else if (!name_has_word(name, PRIMITIVES)) {
            bool is_entry = frame->function == outermost;
            if (!is_entry || own == 0) purpose = purpose_of_name(name);
            if (is_entry && purpose != PURPOSE_WORK) return PURPOSE_UNKNOWN;
            own++;
        }
    }
    return purpose;
}

enum purpose purpose_of(const struct stack *stack, const char *variable) {
    static struct map known; /* counted from 1 */
    struct map_entry *entry =
        map_insert(&known, (uintptr_t[]){PART(stack), PART(variable)}, 2 * sizeof(uintptr_t));
    if (!entry->value) entry->value = (void *)(find_purpose(stack, variable) + (uintptr_t)1);
    return (enum purpose)((uintptr_t)entry->value - 1);
}

bool stack_spins(const struct stack *stack) {
    return stack_has_word(stack, "yield spin spinlock trylock trywait relax");
}
