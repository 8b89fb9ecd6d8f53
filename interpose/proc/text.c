/* The files that describe a thread, made from those of an M. */
#include "interpose/proc/proc.h"

#include "runtime/core/cpu_time.h"

#define CLOCK_TICK (10 * MILLISECOND)

struct facts {
    struct proc_place place;
    char name[16];
    char state; /* the letter */
    uint64_t pending, blocked;
    nanos cpu_time, created_at;
};

static bool gather(struct proc_place place, struct facts *facts) {
    *facts = (struct facts){.place = place, .state = 'Z'};
    struct thread *t = thread_lock(place.tid);
    if (!t) return place.tid == runtime.pid;
    const struct barrow_g *record = &t->g.record;
    bool runs = record->state == BARROW_G_RUNNING || record->state == BARROW_G_RUNNABLE;
    facts->state = runs ? 'R' : 'S';
    facts->pending = t->signals.pending.set;
    facts->blocked = t->signals.mask;
    facts->created_at = (nanos)record->created_at;
    memcpy(facts->name, record->name, sizeof facts->name - 1);
    if ((place.view == VIEW_STAT && !place.of_process) || place.view == VIEW_SCHEDSTAT)
        facts->cpu_time = cpu_time_of(&t->g);
    thread_unlock(t);
    return true;
}

static void add_string(struct text *text, const char *string) {
    text_add_bytes(text, string, strlen(string));
}

static size_t length_before(const char *string, char end) {
    size_t length = 0;
    while (string[length] && string[length] != end) length++;
    return length;
}

/* The first G's name is the kernel's too, and outlasts it. */
static bool keeps_name(const struct facts *facts) { return facts->state == 'Z'; }

/* Fields are numbered as in proc(5). False for one that stays as it is. */
static bool stat_field(const struct facts *facts, int field, uint64_t *value) {
    enum { USER_TIME = 14, SYSTEM_TIME, THREADS = 20, START = 22, PENDING = 31, BLOCKED, IGNORED };
    enum { CAUGHT = IGNORED + 1, SHOWN = INT32_MAX };
    switch (field) {
    case USER_TIME: *value = (uint64_t)(facts->cpu_time / CLOCK_TICK); break;
    case SYSTEM_TIME: *value = 0; break;
    case THREADS: *value = proc_thread_count(); return true;
    case START:
        *value =
            (uint64_t)((facts->created_at + clock_read(CLOCK_BOOTTIME) - clock_now()) / CLOCK_TICK);
        return facts->place.tid != runtime.pid;
    case PENDING: *value = facts->pending & SHOWN; return true;
    case BLOCKED: *value = facts->blocked & SHOWN; return true;
    case IGNORED: *value = actions_set_to_ignore() & SHOWN; return true;
    case CAUGHT: *value = signals_handled & SHOWN; return true;
    default: return false;
    }
    return !facts->place.of_process;
}

/* The name may hold anything, so the other fields begin after the last parenthesis. */
static void show_stat(struct text *text, const struct facts *facts, const char *real) {
    const char *fields = real;
    for (const char *c = real; *c; c++)
        if (*c == ')') fields = c;
    if (facts->place.tid == runtime.pid) {
        text_add_bytes(text, real, (size_t)(fields - real));
    } else {
        text_add(text, "%d (", facts->place.tid);
        add_string(text, facts->name);
    }
    text_add(text, ") %.*s", 1, &facts->state);
    text_skip_fields(&fields, 2);
    for (int field = 4; *fields; field++, text_skip_fields(&fields, 1)) {
        uint64_t value;
        add_string(text, " ");
        if (stat_field(facts, field, &value))
            text_add(text, "%lu", value);
        else
            text_add_bytes(text, fields, length_before(fields, ' '));
    }
}

static void add_signals(struct text *text, uint64_t set) {
    for (int shift = 60; shift >= 0; shift -= 4) text_add(text, "%lx", set >> shift & 0xf);
}

static void add_escaped_name(struct text *text, const char *name) {
    for (; *name; name++) {
        if (*name == '\n' || *name == '\\') add_string(text, "\\");
        text_add_bytes(text, *name == '\n' ? "n" : name, 1);
    }
}

static bool copy_label(struct text *text, const char **line, const char *label) {
    if (!text_skip(line, label)) return false;
    add_string(text, label);
    return true;
}

static bool show_signals(struct text *text, const struct facts *facts, const char *line) {
    uint64_t set = 0, real = 0;
    if (copy_label(text, &line, "SigPnd:\t"))
        set = facts->pending;
    else if (copy_label(text, &line, "ShdPnd:\t"))
        set = text_take_number(&line, 16, &real) ? real | signals_held() : 0;
    else if (copy_label(text, &line, "SigBlk:\t"))
        set = facts->blocked;
    else if (copy_label(text, &line, "SigIgn:\t"))
        set = actions_set_to_ignore();
    else if (copy_label(text, &line, "SigCgt:\t"))
        set = signals_handled;
    else
        return false;
    add_signals(text, set);
    return true;
}

static void show_status_line(struct text *text, const struct facts *facts, const char *line) {
    bool is_first = facts->place.tid == runtime.pid;
    if (!keeps_name(facts) && copy_label(text, &line, "Name:\t"))
        add_escaped_name(text, facts->name);
    else if (copy_label(text, &line, "State:\t"))
        add_string(text, facts->state == 'R'   ? "R (running)"
                         : facts->state == 'S' ? "S (sleeping)"
                                               : "Z (zombie)");
    else if (!is_first &&
             (copy_label(text, &line, "Pid:\t") || copy_label(text, &line, "NSpid:\t")))
        text_add(text, "%d", facts->place.tid);
    else if (copy_label(text, &line, "Threads:\t"))
        text_add(text, "%u", proc_thread_count());
    else if (!show_signals(text, facts, line))
        text_add_bytes(text, line, length_before(line, '\n'));
    add_string(text, "\n");
}

static void show_status(struct text *text, const struct facts *facts, const char *real) {
    for (size_t length; *real; real += length + (real[length] == '\n')) {
        length = length_before(real, '\n');
        show_status_line(text, facts, real);
    }
}

static void add_child(int pid, void *text) { text_add(text, "%d ", pid); }

/* The first M has those from before barrow woke. */
static void show_children(struct text *text, int tid, const char *real) {
    for (uint64_t pid; tid == runtime.pid && text_take_number(&real, 10, &pid); real++)
        if (!child_parent((int)pid)) add_child((int)pid, text);
    children_visit(tid, add_child, text);
}

bool proc_text(struct text *text, struct proc_place place, const char *real) {
    struct facts facts;
    if (!gather(place, &facts)) return false;
    if (place.view == VIEW_CHILDREN) {
        show_children(text, place.tid, real);
    } else if (place.view == VIEW_COMM) {
        add_string(text, keeps_name(&facts) ? real : facts.name);
        add_string(text, keeps_name(&facts) ? "" : "\n");
    } else if (*real && place.view == VIEW_SCHEDSTAT) {
        text_add(text, "%ld", facts.cpu_time);
        add_string(text, real + length_before(real, ' '));
    } else if (*real) {
        (place.view == VIEW_STAT ? show_stat : show_status)(text, &facts, real);
    }
    return true;
}
