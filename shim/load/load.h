/* shim/load: reads the settings, and decides whether and when barrow wakes. This is ordinary code,
 * which may call libc. It uses shim/arch and below. The process is in one of three states:
 *
 *   dormant   from load until the first thread or coroutine, and again in a fork child
 *   active    the scheduler runs
 *   native    waking up was impossible or unsafe, or BARROW_ONLY leaves the program out
 *
 * A process that cannot become active is left as it was, and one line says why. */
#pragma once
#include "shim/load/settings.h"

#include <stddef.h>

/* Leaves the dormant state, if it has not been left yet. Returns whether barrow is active. */
bool state_wake(void);

bool state_is_active(void);

/* Around the program's installing of a seccomp filter. They keep errno. */
struct sock_fprog;
void state_expect_filter(void);
void state_note_filter(const struct sock_fprog *program);

/* environment.c. The settings are read at load, since a program may overwrite its environment. */
const struct settings *state_settings(void);
bool settings_exclude_program(void);
void settings_complain(void);

/* say.c. One line in barrow's log, in any state. It formats as text_add does, and keeps errno. */
__attribute__((format(printf, 1, 2))) void say(const char *format, ...);

/* Keeps BARROW_LOG open from now on: the program may give up the right to open it. */
void say_open_log(void);

/* obstacles.c. Why waking up would be impossible or unsafe, or NULL. They change nothing. The first
 * makes no system call, and the second asks the loader only once. */
const char *obstacle_known(void);
const char *obstacle_find(void);

/* Whether Go, a sanitizer or valgrind is in the process, and which. */
const char *obstacle_find_other_runtime(void);

/* note.c. Keeps why the program stays on kernel threads, for the barrow command. */
void note_reason(const char *reason);

/* What the folders above want done each time that barrow wakes, as it does again in a fork child.
 * Each may be NULL. */
extern struct wake_hooks {
    void (*complain_of_foreign)(void);    /* before it tries */
    void (*_Atomic resume_control)(void); /* once it is active */
    void (*resume_foreign)(void);
} wake_hooks;
