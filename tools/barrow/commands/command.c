#include "commands/command.h"

#include "base/text.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FIRST_LONG_ONLY = 256 };

static void print_help(const struct command *command) {
    printf("usage: barrow %s [options]%s%s\n\n%s.\n\nOptions:\n", command->name,
           *command->operands ? " " : "", command->operands, command->summary);
    for (const struct flag *flag = command->flags; flag->name; flag++) {
        const char *letter = flag->letter ? text_format("-%c, ", flag->letter) : "";
        printf("  %-22s %s\n", text_format("%s--%s %s", letter, flag->name, flag->value ?: ""),
               flag->help);
    }
    printf("  %-22s print this help\n\nExamples:\n%s", "-h, --help", command->examples);
}

/* False if help was asked for. */
static bool parse_flags(const struct command *command, int count, char **arguments) {
    struct option options[MOST_FLAGS + 1] = {{"help", no_argument, NULL, 'h'}};
    const char *letters = command->most_operands == NO_LIMIT ? "+:h" : ":h";
    for (int i = 0; command->flags[i].name; i++) {
        const struct flag *flag = &command->flags[i];
        options[i + 1] = (struct option){flag->name, flag->value != NULL, NULL,
                                         flag->letter ?: FIRST_LONG_ONLY + i};
        if (flag->letter)
            letters = text_format("%s%c%s", letters, flag->letter, flag->value ? ":" : "");
    }
    for (int found; (found = getopt_long(count, arguments, letters, options, NULL)) != -1;) {
        const char *typed = arguments[optind - 1];
        if (found == 'h') return false;
        if (found == ':')
            fail_usage("%s needs a value; see barrow %s --help", typed, command->name);
        if (found == '?')
            fail_usage("%s has no option %s; see barrow %s --help", command->name,
                       optopt > 0 && optopt < FIRST_LONG_ONLY ? text_format("-%c", optopt) : typed,
                       command->name);
        for (int i = 0; command->flags[i].name; i++)
            if (options[i + 1].val == found) *command->flags[i].given = optarg ?: "";
    }
    return true;
}

int command_execute(const struct command *command, int count, char **arguments) {
    struct command whole = *command;
    if (whole.add_flags) whole.add_flags(whole.flags);
    if (!parse_flags(&whole, count, arguments)) {
        print_help(&whole);
        return 0;
    }
    if (count - optind < whole.least_operands)
        fail_usage("%s needs %s; see barrow %s --help", whole.name, whole.operands, whole.name);
    if (whole.most_operands != NO_LIMIT && count - optind > whole.most_operands)
        fail_usage("%s does not expect \"%s\"; see barrow %s --help", whole.name,
                   arguments[optind + whole.most_operands], whole.name);
    return whole.run(arguments + optind);
}

struct unit {
    const char *name;
    double worth;
};

/* A number and then one of the units, in any case and among any blanks. Otherwise -1. */
static double parse_quantity(const char *text, const struct unit *units, size_t count) {
    static const char blanks[] = " \t\r\n";
    char *name;
    double number = strtod(text, &name);
    if (name == text) return -1;
    name += strspn(name, blanks);
    size_t length = strcspn(name, blanks);
    if (name[length + strspn(name + length, blanks)]) return -1;
    for (const struct unit *unit = units; unit < units + count; unit++)
        if (strlen(unit->name) == length && !strncasecmp(name, unit->name, length))
            return number * unit->worth;
    return -1;
}

int64_t command_parse_seconds(const char *what, const char *text) {
    static const struct unit units[] = {{"", 1},   {"s", 1},    {"ms", 0.001},
                                        {"m", 60}, {"min", 60}, {"h", 3600}};
    double seconds = parse_quantity(text, units, COUNT_OF(units));
    if (!(seconds >= 0.001 && seconds <= 86400))
        fail_usage("%s \"%s\" is not a number of seconds from 0.001 to 86400", what, text);
    return (int64_t)(seconds * SECOND);
}

size_t command_parse_count(const char *what, const char *text) {
    double count = parse_quantity(text, &(struct unit){"", 1}, 1);
    if (count > 1e15 && count < 1e30) count = 1e15;
    if (!(count >= 1 && count <= 1e15) || count != (double)(size_t)count)
        fail_usage("%s \"%s\" is not a whole number from 1 up", what, text);
    return (size_t)count;
}

size_t command_parse_size(const char *what, const char *text) {
    static const struct unit units[] = {{"", 1},         {"b", 1},         {"k", 1 << 10},
                                        {"kb", 1 << 10}, {"kib", 1 << 10}, {"m", 1 << 20},
                                        {"mb", 1 << 20}, {"mib", 1 << 20}, {"g", 1 << 30},
                                        {"gb", 1 << 30}, {"gib", 1 << 30}};
    double size = parse_quantity(text, units, COUNT_OF(units));
    if (!(size >= 64 << 10 && size <= 1024.0 * (1 << 30)))
        fail_usage("%s \"%s\" is not a size from 64k to 1024g", what, text);
    return (size_t)size;
}
