/* A command is a table: its flags are parsed, and its help is printed, from that alone. */
#pragma once
#include "base/base.h"

enum { MOST_FLAGS = 16 };

struct flag {
    const char *name;
    const char *value; /* what help calls its value, or NULL if it takes none */
    const char *help;
    const char **given; /* set to the value, or to "" */
    char letter;
};

#define JSON_FLAG(variable)                                                                        \
    { "json", NULL, "print JSON", &(variable), 0 }

struct command {
    const char *name, *operands, *summary, *examples;
    int least_operands, most_operands; /* with no limit, flags end at the first operand */
    struct flag flags[MOST_FLAGS];
    void (*add_flags)(struct flag *flags); /* for those that only another table knows */
    int (*run)(char **operands);           /* they end with NULL */
};

enum { NO_LIMIT = -1 };

extern const struct command run_command, why_command, dump_command, ps_command, stat_command,
    top_command, trace_command, doctor_command, set_command, watch_command, report_command;

/* `arguments` begins with the command's name. */
int command_execute(const struct command *command, int count, char **arguments);

/* These fail with status 2. The first takes such as "2", "0.5s", "200ms" or "5 min". */
int64_t command_parse_seconds(const char *what, const char *text);
size_t command_parse_count(const char *what, const char *text);
/* Such as "64m" or "1 GiB". */
size_t command_parse_size(const char *what, const char *text);
