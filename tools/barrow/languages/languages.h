/* Java's and Python's view of a thread: its name, its frames, and the lock that it waits for.
 *
 * This folder may use stacks/, target/ and base/. It only reads the target's memory, so it works on
 * a hung process and on a core file. The target runs on meanwhile and may hold anything: every
 * pointer is checked, every list is bounded, and what cannot be read is left out. */
#pragma once
#include "stacks/symbols.h"

enum language_wait_kind {
    LANGUAGE_WAIT_NONE,      /* nothing of the language's: the system call tells the rest */
    LANGUAGE_WAIT_LOCK,      /* a monitor, a java.util.concurrent lock, or Python's Lock or RLock */
    LANGUAGE_WAIT_GIL,       /* it wants to run Python, and `owner` is doing so */
    LANGUAGE_WAIT_JOIN,      /* for `owner` to end */
    LANGUAGE_WAIT_PERMIT,    /* a semaphore, whose holders nobody records */
    LANGUAGE_WAIT_RESULT,    /* a future, latch or barrier: for other threads to finish something */
    LANGUAGE_WAIT_CONDITION, /* to be notified: a condition, event or queue */
    LANGUAGE_WAIT_WORK,      /* an idle worker of one of the standard library's pools */
    LANGUAGE_WAIT_SLEEP,     /* Java's Thread.sleep, which the kernel sees as a futex */
};

/* "lock", "join" and so on. */
const char *language_wait_name(enum language_wait_kind kind);

struct language_wait {
    enum language_wait_kind kind;
    const char *what; /* "monitor of a com.shop.Ledger", "ReentrantLock", "threading.Lock" */
    uint64_t address; /* the same for all who wait for one thing, unlike their futexes */
    pid_t owner;      /* as the program knows it (own_tid); 0 if there is none or it is unknown */
};

struct language_thread {
    const char *language; /* "Java" or "Python"; NULL if the thread runs neither */
    const char *name;     /* whole and cleaned; NULL if the language has none for it */
    bool is_housekeeper;  /* the virtual machine's own: a collector, a compiler and the like */
    struct language_wait wait;
};

/* The virtual machines in one process. */
struct languages;

/* Never NULL. Marks the virtual machines' modules, so it comes before any unwinding. Says on
 * stderr if it finds a version that it cannot read. */
struct languages *languages_open(struct modules *modules);

/* Gives the stack of the thread that `view` shows and `trace` was unwound from, with the
 * language's frames among the native ones. The frames of the virtual machine and of the standard
 * library are marked `system`. `futex` is the word that the thread sleeps on, or 0. */
const struct stack *languages_read_thread(struct languages *languages, pid_t own_tid,
                                          uint64_t futex, struct view *view,
                                          const struct trace *trace,
                                          struct language_thread *thread);
