#include "base/text.h"
#include "commands/command.h"
#include "page/page.h"

#include <errno.h>
#include <string.h>

static const char *output = "barrow-report.html";

static int report(char **operands) {
    struct recording recording = recording_read(operands[0]);
    bool to_stdout = !strcmp(output, "-");
    FILE *out = to_stdout ? stdout : fopen(output, "we");
    if (out) page_write(out, &recording);
    if (!out || ferror(out) || (!to_stdout && fclose(out) != 0))
        fail("cannot write %s: %s; choose another file", output, strerror(errno));
    if (!to_stdout) printf("Wrote %s, which a browser opens.\n", text_clean(output));
    return recording.damaged > 0;
}

const struct command report_command = {
    .name = "report",
    .operands = "DIR",
    .summary = "Write what watch recorded as one web page",
    .examples = "  barrow report flight -o post-mortem.html\n",
    .least_operands = 1,
    .most_operands = 1,
    .flags = {{"output", "FILE", "where to write (barrow-report.html); - is stdout", &output, 'o'}},
    .run = report,
};
