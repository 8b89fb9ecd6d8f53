#include "page/page.h"

#include "base/map.h"
#include "base/text.h"
#include "documents/fields.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_LOOKS = 40 };

static const char style[] =
    ":root{color-scheme:light dark;--ink:#1c2128;--dim:#59636e;--line:#d8dee4;--paper:#fff;"
    "--good:#1a7f37;--doubt:#9a6700;--bad:#cf222e}"
    "@media(prefers-color-scheme:dark){:root{--ink:#e6edf3;--dim:#9198a1;--line:#3d444d;"
    "--paper:#0d1117;--good:#3fb950;--doubt:#d29922;--bad:#f85149}}"
    "body{font:15px/1.5 system-ui,sans-serif;color:var(--ink);background:var(--paper);"
    "max-width:1000px;margin:2em auto;padding:0 1em;overflow-wrap:anywhere}"
    "h1{font-size:1.6em;margin:0}h2{font-size:1.15em;margin:1.6em 0 .4em}p{margin:.4em 0}"
    "code{font:13px ui-monospace,monospace}.dim,code{color:var(--dim)}"
    ".good{--tone:var(--good)}.doubt{--tone:var(--doubt)}.bad{--tone:var(--bad)}"
    ".verdict{border-left:4px solid var(--tone);padding:.1em 1em;margin:1.2em 0}"
    ".verdict>p:first-child{font-size:1.15em}.kind{color:var(--tone);font-weight:600}"
    "ol{margin:.5em 0;padding-left:1.4em}details{border-top:1px solid var(--line);padding:.4em 0}"
    "summary{cursor:pointer}svg{width:100%;display:block;font-size:12px}"
    "svg text{fill:var(--dim)}svg line{stroke:var(--line)}svg path{fill:var(--c)}"
    "svg .mark line,svg line.bad{stroke:var(--tone);stroke-dasharray:3 3}"
    "svg .mark circle,svg text.bad{fill:var(--tone)}svg .mark text{fill:var(--paper)}"
    "svg .cap{fill:none;stroke:var(--bad);stroke-dasharray:8 4}"
    ".legend span{display:inline-block;margin-right:1.4em;font-size:13px}"
    ".legend i{display:inline-block;width:.8em;height:.8em;margin-right:.4em;background:var(--c)}"
    ".flames{position:relative;margin:.6em 0}"
    ".flames div{position:absolute;height:19px;font:12px/19px ui-monospace,monospace;"
    "color:#1c2128;background:var(--c);box-shadow:inset -1px 0 var(--paper);text-indent:4px;"
    "white-space:nowrap;overflow:hidden;text-overflow:ellipsis}"
    ".flames div:hover{filter:brightness(1.1)}.flames .l{--c:#d0d7de}.flames .p{--c:#ffc27a}"
    ".flames .w{--c:#9cc9f5}.c0{--c:#4e79a7}.c1{--c:#f28e2b}.c2{--c:#59a14f}.c3{--c:#b07aa1}"
    ".c4{--c:#76b7b2}.c5{--c:#edc948}.c6{--c:#ff9da7}.c7{--c:#9c755f}.c8{--c:#bab0ac}";

const char *html_text(const char *text) {
    char *escaped = allocate(strlen(text) + 1, sizeof "&#NN;"), *end = escaped;
    for (; *text; text++)
        end += strchr("<>&\"'", *text) ? sprintf(end, "&#%d;", *text) : sprintf(end, "%c", *text);
    const char *kept = text_clean(escaped);
    free(escaped);
    return kept;
}

static const char *html_field(json_object *object, const char *key) {
    return html_text(field_text(object, key));
}

const char *page_class_of(const struct saved_look *look) {
    return !strcmp(look->kind, "healthy")   ? "good"
           : !strcmp(look->kind, "unknown") ? "doubt"
                                            : "bad";
}

static void write_heading(FILE *out, const struct recording *recording) {
    json_object *heading = recording->heading;
    const char *name = html_field(heading, "name"), *unit = html_field(heading, "unit"),
               *reason = html_field(heading, "reason");
    fprintf(out,
            "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
            "<meta http-equiv=\"Content-Security-Policy\" "
            "content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
            "<meta name=\"viewport\" content=\"width=device-width\">\n"
            "<title>%s: barrow report</title>\n<style>%s</style></head><body>\n"
            "<h1>%s</h1>\n<p class=\"dim\">Pid %zu%s%s, on %s%s%s.",
            name, style, name, field_count(heading, "pid"), *unit ? " of " : "", unit,
            strcmp(field_text(heading, "state"), "active") ? "kernel threads" : "barrow",
            *reason ? ": " : "", reason);
    if (recording->sample_count) {
        int64_t first = recording->samples[0].time,
                last = recording->samples[recording->sample_count - 1].time;
        fprintf(out, " Recorded for %s from %s.", text_duration(last - first),
                recording_time_text(first).text);
    }
    if (recording->ended_at >= 0)
        fprintf(out, " It had ended by %s.", recording_time_text(recording->ended_at).text);
    fputs("</p>\n", out);
}

static void write_verdict(FILE *out, const struct saved_look *look, const char *origin) {
    fprintf(out, "<div class=\"verdict %s\"><p>%s</p>\n<ol>", page_class_of(look),
            html_field(look->verdict, "text"));
    for (size_t i = 0; i < field_length(look->verdict, "chain"); i++) {
        json_object *link = field_item(look->verdict, "chain", i);
        const char *target = html_field(link, "target"), *at = html_field(link, "at");
        fprintf(out, "<li>%s%s%s", html_field(link, "text"), *target ? ", on " : "", target);
        if (*at) fprintf(out, "<br><code>%s</code>", at);
        fputs("</li>\n", out);
    }
    fputs("</ol>", out);
    for (size_t i = 0; i < field_length(look->why, "also"); i++)
        fprintf(out, "<p><b>Also:</b> %s</p>\n",
                html_field(field_item(look->why, "also", i), "text"));
    if (*field_text(look->verdict, "advice"))
        fprintf(out, "<p><b>Advice:</b> %s</p>\n", html_field(look->verdict, "advice"));
    if (origin) fprintf(out, "<p class=\"dim\">%s</p>", html_text(origin));
    fputs("</div>\n", out);
}

static void write_look(FILE *out, const struct saved_look *look, size_t number) {
    size_t threads = field_count(look->why, "gs") ?: field_count(look->why, "threads");
    fprintf(out,
            "<details id=\"look%zu\" class=\"%s\"><summary><b>%zu</b> &nbsp;%s &nbsp;"
            "<span class=\"kind\">%s</span> &nbsp;<span class=\"dim\">%s; %s</span></summary>\n",
            number, page_class_of(look), number, recording_time_text(look->time).text,
            html_text(look->kind), text_count(threads, "thread"), html_text(look->because));
    write_verdict(out, look, NULL);
    page_write_flames(out, look->dump);
    fputs("</details>\n", out);
}

/* The latest of this process's, with the chosen one among them. */
static size_t pick_looks(const struct recording *recording, const struct saved_look **looks,
                         size_t *left_out) {
    size_t count = 0, total = 0;
    for (size_t i = 0; i < recording->look_count; i++)
        total += recording->looks[i].folder == recording->folder;
    for (size_t i = 0, left = total; i < recording->look_count; i++) {
        const struct saved_look *look = &recording->looks[i];
        if (look->folder != recording->folder) continue;
        if (left-- < MOST_LOOKS || look == recording->chosen) looks[count++] = look;
    }
    *left_out = total - count;
    return count;
}

/* The latest trouble of each. */
static void write_other_processes(FILE *out, const struct recording *recording) {
    struct map told = {0};
    for (size_t i = recording->look_count; i-- > 0 && told.count < MOST_LOOKS;) {
        const struct saved_look *look = &recording->looks[i];
        size_t before = told.count;
        if (look->folder == recording->folder || !strcmp(look->kind, "healthy")) continue;
        map_insert(&told, look->folder, strlen(look->folder));
        if (told.count == before) continue;
        if (before == 0)
            fputs("<h2>Other processes in trouble</h2>\n<p class=\"dim\">For a page about one of "
                  "these, give its folder to barrow report.</p>\n",
                  out);
        fprintf(out, "<p><b>%s</b> <code>%s</code> %s</p>\n", html_field(look->why, "name"),
                html_text(look->folder), html_field(look->verdict, "text"));
    }
}

void page_write(FILE *out, const struct recording *recording) {
    const struct saved_look *looks[MOST_LOOKS];
    size_t left_out, count = pick_looks(recording, looks, &left_out);
    write_heading(out, recording);
    if (recording->chosen)
        write_verdict(out, recording->chosen, recording_tell_origin(recording, recording->chosen));
    if (recording->sample_count) {
        fputs("<h2>Threads over time</h2>\n", out);
        page_write_chart(out, recording, looks, count);
    }
    if (recording->chosen) {
        fputs("<h2>Where the threads waited</h2>\n<p class=\"dim\">At the time of the verdict "
              "above. Width is the number of threads, callers are below, and the wait is on top. "
              "Point at a box for its whole name.</p>\n",
              out);
        page_write_flames(out, recording->chosen->dump);
    }
    fputs("<h2>Verdicts</h2>\n", out);
    if (!count) fputs("<p>No look was taken.</p>\n", out);
    if (left_out)
        fprintf(out, "<p class=\"dim\">The folder has %s more.</p>\n", text_number(left_out));
    for (size_t i = 0; i < count; i++) write_look(out, looks[i], i + 1);
    write_other_processes(out, recording);
    fputs("</body></html>\n", out);
}
