#include "base/text.h"
#include "commands/command.h"
#include "documents/documents.h"
#include "formats/pprof.h"
#include "recording/reader.h"
#include "report/describe.h"
#include "target/core.h"

static const char *all, *folded, *pprof, *json;

static int dump_of_recording(const char *path) {
    struct recording recording = recording_read_look(path);
    json_object *document = recording.chosen->dump;
    if (pprof) pprof_write_saved(pprof, document, recording.chosen->time);
    if (json) {
        print_json(recording_document(&recording, document));
    } else if (folded) {
        dump_print_folded(document);
    } else {
        if (pprof)
            printf("Wrote the stacks to %s.\n", text_clean(pprof));
        else
            dump_print(document, all);
        recording_print_origin(&recording, stdout);
    }
    return recording.damaged > 0;
}

static int dump(char **operands) {
    if (json && folded) fail_usage("--json and --folded are two formats; choose one");
    if (recording_is_named_by(operands[0])) return dump_of_recording(operands[0]);
    const struct snapshot *snapshot = snapshot_take(operands[0]);
    struct groups groups = dump_groups(snapshot, all);
    if (pprof) pprof_write(pprof, snapshot, &groups);
    json_object *document = dump_document(snapshot, &groups);
    if (json)
        print_json(document);
    else if (folded)
        dump_print_folded(document);
    else if (pprof)
        printf("Wrote the stacks of %s to %s.\n",
               describe_count(snapshot, snapshot->count - snapshot->coroutines), text_clean(pprof));
    else
        dump_print(document, all);
    return 0;
}

const struct command dump_command = {
    .name = "dump",
    .operands = "PID|DIR|CORE",
    .summary = "Print every thread's stack, with identical ones merged",
    .examples = "  barrow dump 1234\n"
                "  barrow dump --folded 1234 | flamegraph.pl >threads.svg\n"
                "  barrow dump --pprof threads.pb.gz 1234 && go tool pprof -top threads.pb.gz\n",
    .least_operands = 1,
    .most_operands = 1,
    .flags = {{"all", NULL, "list each thread by itself, with every frame", &all, 'a'},
              {"folded", NULL, "print one line for each stack, for flame graphs", &folded, 0},
              {"pprof", "FILE", "write a profile for go tool pprof", &pprof, 0},
              CORE_ROOT_FLAG,
              JSON_FLAG(json)},
    .run = dump,
};
