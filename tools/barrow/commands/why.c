#include "commands/command.h"
#include "documents/documents.h"
#include "target/core.h"

static const char *all, *json;

static int why(char **operands) {
    json_object *document = why_document(snapshot_take(operands[0]));
    if (json)
        print_json(document);
    else
        why_print(document, all);
    return 0;
}

const struct command why_command = {
    .name = "why",
    .operands = "PID",
    .summary = "Say why a process has so many threads, on barrow or not",
    .examples = "  barrow why $(pidof server)\n"
                "  barrow why --json 1234 | jq '.causes[0]'\n",
    .least_operands = 1,
    .most_operands = 1,
    .flags = {{"all", NULL, "show every cause and whole stacks, not just one screen", &all, 'a'},
              CORE_ROOT_FLAG,
              JSON_FLAG(json)},
    .run = why,
};
