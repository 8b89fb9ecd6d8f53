#include "commands/command.h"
#include "documents/documents.h"
#include "recording/reader.h"
#include "target/core.h"

static const char *all, *json;

static int why_of_recording(const char *path) {
    struct recording recording = recording_read_look(path);
    if (json) {
        print_json(recording_document(&recording, recording.chosen->why));
    } else {
        output_reserve_rows(recording_origin_rows(&recording));
        why_print(recording.chosen->why, all);
        recording_print_origin(&recording, stdout);
    }
    return recording.damaged > 0;
}

static int why(char **operands) {
    if (recording_is_named_by(operands[0])) return why_of_recording(operands[0]);
    json_object *document = why_document(snapshot_take(operands[0]));
    if (json)
        print_json(document);
    else
        why_print(document, all);
    return 0;
}

const struct command why_command = {
    .name = "why",
    .operands = "PID|DIR|CORE",
    .summary = "Say why a process has so many threads, on barrow or not",
    .examples = "  barrow why $(pidof server)\n"
                "  barrow why flight\n"
                "  barrow why --json 1234 | jq .verdict\n",
    .least_operands = 1,
    .most_operands = 1,
    .flags = {{"all", NULL, "show every cause and whole stacks, not just one screen", &all, 'a'},
              CORE_ROOT_FLAG,
              JSON_FLAG(json)},
    .run = why,
};
