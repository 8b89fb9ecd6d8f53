#include "verdict/words.h"

#include "base/text.h"
#include "report/describe.h"

#include <string.h>

#define WORTH_TELLING (100 * MILLISECOND)

enum { LONGEST_NAME = 72, MOST_CALLS = 4 };

const char *words_agree(size_t count, const char *one, const char *many) {
    return count == 1 ? one : many;
}

const char *words_who(const struct graph *graph, const struct group *group) {
    const struct thread *thread = group->example;
    const char *name = thread->name == graph->snapshot->process.name
                           ? NULL
                           : text_shortened(thread->name, LONGEST_NAME);
    if (group->count == 1)
        return name ? text_format("\"%s\" (thread %d)", name, thread->tid)
                    : text_format("thread %d", thread->tid);
    /* Where they run none of the program's code, only their names say whose they are. */
    if (!name || *describe_innermost(thread->stack)) return text_count(group->count, "thread");
    return text_format("%s %s \"%s\"", text_count(group->count, "thread"),
                       group->names_differ ? "such as" : "named", name);
}

/* The program's own named functions, innermost first; failing those, an address in it. */
static const char *function_of(const struct stack *stack, size_t skipped) {
    const char *last = NULL;
    for (size_t i = 0; i < stack->depth; i++) {
        const struct frame *frame = stack->frames[i];
        if (frame->system || !frame->named || frame->function == last) continue;
        last = frame->function;
        if (skipped-- == 0) return text_shortened(describe_function(last), LONGEST_NAME);
    }
    return last || skipped || !*describe_innermost(stack) ? NULL : describe_innermost(stack);
}

/* The innermost function is often only a wrapper, so its caller is named too if there is room. */
const char *words_where(const struct thread *thread) {
    const char *function = function_of(thread->stack, 0), *caller = function_of(thread->stack, 1);
    if (!function) return "";
    if (!caller || strstr(caller, "lambda") || strlen(function) + strlen(caller) > LONGEST_NAME)
        return text_format(" in %s", function);
    return text_format(" in %s under %s", function, caller);
}

static const char *name_of_primitive(const struct graph *graph, const struct node *node,
                                     const struct thread *thread) {
    const char *variable = wait_variable(graph->snapshot, thread);
    if (thread->language.wait.kind) return thread->language.wait.what;
    if (variable) return text_format("%s %s", thread->futex.kind, variable);
    if (node->objects > 1) return text_format("a %s each", thread->futex.kind);
    return describe_target(graph->snapshot, thread);
}

static const char *name_of_notice(const struct graph *graph, const struct node *node,
                                  const struct thread *thread) {
    static const char *const purposes[] = {[PURPOSE_WORK] = "work",
                                           [PURPOSE_LOCK] = "a lock",
                                           [PURPOSE_POOL] = "a pool",
                                           [PURPOSE_ROOM] = "room in a queue",
                                           [PURPOSE_RESULT] = "a result"};
    const char *purpose = purposes[node->wait.purpose],
               *name = name_of_primitive(graph, node, thread);
    if (!purpose) return name;
    bool has_name = thread->language.wait.kind || wait_variable(graph->snapshot, thread);
    return has_name && node->wait.purpose != PURPOSE_WORK ? text_format("%s (%s)", purpose, name)
                                                          : purpose;
}

const char *words_object(const struct graph *graph, const struct node *node,
                         const struct thread *thread) {
    const struct call *call = &thread->call;
    switch (node->wait.type) {
    case WAIT_LOCK: return name_of_primitive(graph, node, thread);
    case WAIT_NOTICE: return name_of_notice(graph, node, thread);
    case WAIT_JOIN: return describe_target(graph->snapshot, thread);
    case WAIT_SERVICE: return call->socket->peer;
    case WAIT_DNS:
        return call->socket && call->socket->peer
                   ? text_format("the DNS server %s", call->socket->peer)
                   : "DNS";
    case WAIT_CLIENT:
        return call->socket->local_port ? text_format("port %u", call->socket->local_port)
                                        : call->socket->local;
    case WAIT_CHILD: return call->target;
    case WAIT_FILE_LOCK: return text_format("a lock on %s", call->target ?: "a file");
    case WAIT_FILE:
        return node->threads.targets_differ && call->mount
                   ? call->mount->name
                   : describe_target(graph->snapshot, thread);
    default: return call->target;
    }
}

/* "open, rename and fsync": the threads that wait for one mount may be in different calls. */
static const char *calls_of(const struct group *group) {
    const char *calls[MOST_CALLS] = {describe_call(group->example)};
    size_t count = 1;
    for (size_t i = 0;
         group->example->call.kind == CALL_FILE && i < group->count && count < MOST_CALLS; i++) {
        const char *call = describe_call(group->members[i]);
        size_t known = 0;
        while (known < count && strcmp(calls[known], call)) known++;
        if (known == count) calls[count++] = call;
    }
    const char *text = calls[0];
    for (size_t i = 1; i < count; i++)
        text = text_format("%s%s%s", text, i + 1 < count ? ", " : " and ", calls[i]);
    return text;
}

/* What follows "wait in FUNCTION". */
static const char *aim_of(const struct graph *graph, const struct node *node,
                          const struct group *group) {
    const struct thread *thread = group->example;
    const char *object = words_object(graph, node, thread), *call = calls_of(group);
    bool writes = node->wait.for_writing;
    switch (node->wait.type) {
    case WAIT_SERVICE:
        return text_format(" %s %s",
                           thread->call.socket->connecting ? "to connect to"
                           : writes                        ? "to send to"
                                                           : "for",
                           object);
    case WAIT_DNS:
        for (size_t i = thread->stack->depth; i-- > 0;)
            if (thread->stack->frames[i]->system &&
                strstr(thread->stack->frames[i]->function, "getaddrinfo"))
                return text_format(", inside getaddrinfo, for %s", object);
        return text_format(" for %s", object);
    case WAIT_CLIENT:
        return text_format(" %s %s on our %s", writes ? "to send to" : "for",
                           words_agree(group->count, "a client", "clients"), object);
    case WAIT_PIPE:
        if (call_kind_of(thread->call.number) == CALL_FILE)
            return text_format(" to open the FIFO %s", object);
        if (group->targets_differ) object = thread->call.socket ? "sockets" : "pipes";
        return text_format(" to %s %s", writes ? "write to" : "read from", object);
    case WAIT_CHILD: return " for a child process";
    case WAIT_JOIN: return " for another thread to end";
    case WAIT_FAULT: return " for page faults";
    case WAIT_FILE:
    case WAIT_OTHER:
        return object ? text_format(" for %s on %s", call, object)
                      : text_format(" for %s to return", call);
    case WAIT_EVENTS:
        return thread->call.socket && thread->call.socket->role == SOCKET_LISTENING
                   ? " for connections"
                   : " for events";
    case WAIT_FOR_EVER: return " for a signal";
    default: return text_format(" for %s", object);
    }
}

/* A thread that retries after each timeout has waited for longer than its last try shows. */
static int64_t longest_wait_in(const struct graph *graph, const struct group *group) {
    int64_t longest = UNKNOWN_TIME;
    for (size_t i = 0; i < group->count; i++) {
        const struct thread *thread = group->members[i];
        bool retries = !thread->call.socket && conduct_of(graph->looks, thread)->woke &&
                       looks_show_stuck(graph->looks, thread);
        if (!retries && wait_length(thread) > longest) longest = wait_length(thread);
    }
    return longest;
}

const char *words_doing(const struct graph *graph, const struct node *node,
                        const struct group *group) {
    size_t count = group->count;
    const char *where = words_where(group->example);
    if (node_lacks_ps(node)) return text_format("%s for a P", words_agree(count, "waits", "wait"));
    if (node->wait.type == WAIT_RUNNING)
        return node->next ? text_format("%s%s, burning CPU, for a lock",
                                        words_agree(count, "spins", "spin"), where)
                          : text_format("%s%s", words_agree(count, "runs", "run"), where);
    if (node->wait.type == WAIT_SLEEP)
        return text_format("%s%s", words_agree(count, "sleeps", "sleep"), where);
    int64_t longest = longest_wait_in(graph, group);
    const char *verb =
        longest < WORTH_TELLING || node_is_idle(node)
            ? words_agree(count, "waits", "wait")
            : text_format("%s %s", words_agree(count, "has waited", "have waited up to"),
                          text_duration(longest));
    return text_format("%s%s%s", verb, where, aim_of(graph, node, group));
}

const char *words_heading(const struct graph *graph, const struct group *group) {
    const struct thread *thread = group->example;
    const char *who = words_who(graph, group);
    if (thread->state == THREAD_RUNNING || thread->state == THREAD_RUNNABLE)
        return text_format("%s %s", who, thread->wait);
    const char *text = text_format("%s in %s", who, calls_of(group));
    int64_t longest = longest_wait_in(graph, group);
    if (group->queued)
        text = text_format("%s, %s of them queued", text, text_number(group->queued));
    return longest < 0 ? text
                       : text_format("%s, for %s%s", text, words_agree(group->count, "", "up to "),
                                     text_duration(longest));
}

const char *words_cpus(double cpus) {
    return cpus < 1.05 ? text_format("%.0f%% of a CPU", 100 * (cpus < 1 ? cpus : 1))
                       : text_format("%.1f CPUs", cpus);
}
