#include "base/output.h"
#include "commands/command.h"

#include <string.h>

static const struct command *const commands[] = {
    &run_command, &why_command,   &dump_command,   &ps_command,    &stat_command,  &top_command,
    &set_command, &watch_command, &report_command, &trace_command, &doctor_command};

static void print_help(void) {
    puts("usage: barrow COMMAND [options]\n\n"
         "Runs a threaded program on Go's kind of scheduler, and says what its threads "
         "do.\n\nCommands:");
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        printf("  %-7s %s\n", commands[i]->name, commands[i]->summary);
    puts("\nOptions:\n"
         "  -h, --help  print this help; barrow COMMAND --help has more\n"
         "  --version   print the version\n\n"
         "Examples:\n"
         "  barrow run --maxprocs 4 -- ./server\n"
         "  barrow why $(pidof server)");
}

static const struct command *command_named(const char *name) {
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (!strcmp(commands[i]->name, name)) return commands[i];
    fail_usage("\"%s\" is not a command; see barrow --help", name);
}

int main(int count, char **arguments) {
    int status = 0;
    if (count < 2) fail_usage("a command is needed, such as run or why; see barrow --help");
    const char *first = arguments[1];
    if (!strcmp(first, "--version"))
        puts("barrow " BARROW_VERSION);
    else if (strcmp(first, "--help") && strcmp(first, "-h") && strcmp(first, "help"))
        status = command_execute(command_named(first), count - 1, arguments + 1);
    else if (count > 2)
        command_execute(command_named(arguments[2]), 2, (char *[]){arguments[2], "--help", NULL});
    else
        print_help();
    output_flush();
    return status;
}
