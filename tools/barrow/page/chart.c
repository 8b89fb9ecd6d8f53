/* Threads over time, stacked by group, above the CPU that the process used. */
#include "page/page.h"

#include "base/map.h"
#include "base/text.h"

#include <string.h>

/* In the units of the picture. */
enum { WIDTH = 1000, LEFT = 56, COLUMNS = 920, TOP = 30, BOTTOM = 250 };
enum { CPU_TOP = 285, CPU_BOTTOM = 335, HEIGHT = 360 };

struct band {
    const char *name, *wait;
    size_t peak;
};

struct column {
    size_t threads, max_gs;
    double cpus;
    const struct sample *counted; /* the latest sample with groups; NULL in a gap */
};

struct chart {
    int64_t start, length;
    struct column columns[COLUMNS];
    struct band *bands; /* the largest first */
    size_t band_count;
    double most_threads, most_cpus;
};

static int by_peak(const void *left, const void *right) {
    const struct band *a = left, *b = right;
    int order = DESCENDING(a->peak, b->peak) ?: strcmp(a->name, b->name);
    return order ?: strcmp(a->wait, b->wait);
}

static void find_bands(struct chart *chart, const struct recording *recording) {
    struct map positions = {0};
    for (size_t i = 0; i < recording->sample_count; i++)
        for (size_t j = 0; j < recording->samples[i].group_count; j++) {
            const struct sampled_group *group = &recording->samples[i].groups[j];
            struct map_entry *entry =
                map_insert(&positions, group, offsetof(struct sampled_group, count));
            if (!entry->value) {
                *APPEND(chart->bands, chart->band_count) =
                    (struct band){group->name, group->wait, 0};
                entry->value = (void *)chart->band_count;
            }
            struct band *band = &chart->bands[(uintptr_t)entry->value - 1];
            if (group->count > band->peak) band->peak = group->count;
        }
    map_clear(&positions);
    sort(chart->bands, chart->band_count, sizeof *chart->bands, by_peak);
    if (chart->band_count > PAGE_COLOURS) chart->band_count = PAGE_COLOURS;
}

static int column_of(const struct chart *chart, int64_t time) {
    double column = (double)(time - chart->start) / (double)chart->length * COLUMNS;
    return column < 0 ? 0 : column >= COLUMNS ? COLUMNS - 1 : (int)column;
}

/* A sample lasts until the next, unless that is so late that the recorder cannot have been at work.
 * Of the samples in one column, the one with most threads is shown. */
static void fill_columns(struct chart *chart, const struct recording *recording) {
    const struct sample *first = recording->samples, *end = first + recording->sample_count;
    const struct sample *counted = first;
    int64_t longest_gap = 60 * SECOND + chart->length / (int64_t)recording->sample_count * 2;
    for (const struct sample *sample = first; sample < end; sample++) {
        const struct sample *next = sample + 1 < end ? sample + 1 : NULL;
        int64_t until = next ? next->time : chart->start + chart->length;
        if (until - sample->time > longest_gap) until = sample->time;
        if (sample->group_count) counted = sample;
        double cpus =
            next && next->time > sample->time && sample->cpu_time >= 0
                ? (double)(next->cpu_time - sample->cpu_time) / (double)(next->time - sample->time)
                : 0;
        for (int i = column_of(chart, sample->time); i <= column_of(chart, until); i++) {
            struct column *column = &chart->columns[i];
            if (cpus > column->cpus) column->cpus = cpus;
            if (sample->program_threads >= column->threads)
                *column =
                    (struct column){sample->program_threads, sample->max_gs, column->cpus, counted};
        }
        if ((double)sample->program_threads > chart->most_threads)
            chart->most_threads = (double)sample->program_threads;
        if (cpus > chart->most_cpus) chart->most_cpus = cpus;
    }
}

/* The top of a band, with those before it beneath. Groups may have been counted a little earlier
 * than the total, so they are scaled to it. */
static double top_of(const struct chart *chart, const struct column *column, size_t band) {
    if (!column->counted || band >= chart->band_count) return (double)column->threads;
    double beneath = 0, all = 0, then = (double)column->counted->program_threads;
    for (size_t i = 0; i < column->counted->group_count; i++) {
        const struct sampled_group *group = &column->counted->groups[i];
        all += (double)group->count;
        for (size_t j = 0; j <= band; j++)
            if (group->name == chart->bands[j].name && group->wait == chart->bands[j].wait)
                beneath += (double)group->count;
    }
    return beneath > 0 ? beneath / (all > then ? all : then) * (double)column->threads : 0;
}

static double y_of(const struct chart *chart, double threads) {
    return BOTTOM - threads / chart->most_threads * (BOTTOM - TOP);
}

static void write_area(FILE *out, size_t colour, const double ys[COLUMNS], int floor,
                       const char *title) {
    fprintf(out, "<path class=\"c%zu\" d=\"M%d %d", colour, LEFT, floor);
    for (int i = 0; i < COLUMNS; i++)
        if (i == 0 || ys[i] != ys[i - 1]) fprintf(out, "H%dV%.1f", LEFT + i, ys[i]);
    fprintf(out, "H%dV%dZ\"><title>%s</title></path>\n", LEFT + COLUMNS, floor, title);
}

static const char *title_of(const struct chart *chart, size_t band) {
    if (band >= chart->band_count) return "others";
    const struct band *it = &chart->bands[band];
    return html_text(text_format("%s, %s (up to %s)", it->name, it->wait, text_number(it->peak)));
}

/* Each band is painted from the floor, so the highest goes first. True if "others" shows. */
static bool write_areas(FILE *out, const struct chart *chart) {
    double ys[COLUMNS];
    bool has_others = !chart->band_count;
    for (size_t band = chart->band_count + 1; band-- > 0;) {
        for (int i = 0; i < COLUMNS; i++) {
            double top = top_of(chart, &chart->columns[i], band);
            has_others |=
                band + 1 == chart->band_count && top + 0.5 < (double)chart->columns[i].threads;
            ys[i] = y_of(chart, top);
        }
        write_area(out, band < chart->band_count ? band : PAGE_COLOURS, ys, BOTTOM,
                   title_of(chart, band));
    }
    for (int i = 0; i < COLUMNS; i++)
        ys[i] = CPU_BOTTOM - chart->columns[i].cpus / chart->most_cpus * (CPU_BOTTOM - CPU_TOP);
    write_area(out, PAGE_COLOURS, ys, CPU_BOTTOM, "CPU");
    return has_others;
}

/* True if the cap is low enough to show. */
static bool write_cap(FILE *out, const struct chart *chart) {
    bool shows = false;
    for (int i = 0, from = 0; i < COLUMNS; i++) {
        size_t cap = chart->columns[i].max_gs;
        if (i + 1 < COLUMNS && chart->columns[i + 1].max_gs == cap) continue;
        if (cap && (double)cap <= chart->most_threads) {
            fprintf(out, "<path class=\"cap\" d=\"M%d %.1fH%d\"/>\n", LEFT + from,
                    y_of(chart, (double)cap), LEFT + i + 1);
            shows = true;
        }
        from = i + 1;
    }
    return shows;
}

/* 1, 2 or 5 times a power of ten. */
static double round_step(double least) {
    for (uint64_t power = 1;; power *= 10)
        for (uint64_t times = 1; times <= 5; times += times == 2 ? 3 : 1)
            if ((double)(times * power) >= least) return (double)(times * power);
}

static void write_level(FILE *out, double y, const char *label) {
    fprintf(out,
            "<line x1=\"%d\" x2=\"%d\" y1=\"%.1f\" y2=\"%.1f\"/>"
            "<text x=\"%d\" y=\"%.1f\" text-anchor=\"end\">%s</text>\n",
            LEFT, LEFT + COLUMNS, y, y, LEFT - 6, y + 4, label);
}

static void write_axes(FILE *out, struct chart *chart) {
    static const int64_t steps[] = {1,   2,   5,    10,   30,   60,    120,
                                    300, 600, 1800, 3600, 7200, 21600, 43200};
    double step = round_step(chart->most_threads / 4);
    int levels = (int)(chart->most_threads / step) + 1;
    chart->most_threads = levels * step;
    for (int i = 0; i <= levels; i++)
        write_level(out, y_of(chart, i * step), text_number((uint64_t)(i * step)));
    chart->most_cpus = round_step(100 * chart->most_cpus) / 100;
    write_level(out, CPU_TOP, text_format("%.0f%%", 100 * chart->most_cpus));
    write_level(out, CPU_BOTTOM, "CPU");

    int64_t seconds = chart->length / SECOND, every = (seconds / 8 / 86400 + 1) * 86400;
    for (size_t i = COUNT_OF(steps); i-- > 0 && steps[i] * 8 > seconds;) every = steps[i];
    int64_t first = chart->start / SECOND;
    for (int64_t time = (first / every + 1) * every; time <= first + seconds; time += every) {
        struct time_text when = recording_time_text(time * SECOND);
        bool has_date = every >= 21600;
        fprintf(out, "<text x=\"%d\" y=\"%d\" text-anchor=\"middle\">%.*s</text>\n",
                LEFT + column_of(chart, time * SECOND), CPU_BOTTOM + 18, has_date ? 11 : 8,
                when.text + (has_date ? strlen("2026-") : strlen("2026-12-29 ")));
    }
}

static void write_mark(FILE *out, const struct chart *chart, const struct saved_look *look,
                       size_t number) {
    int x = LEFT + column_of(chart, look->time);
    fprintf(out,
            "<a href=\"#look%zu\" class=\"mark %s\"><title>%s</title>"
            "<line x1=\"%d\" x2=\"%d\" y1=\"12\" y2=\"%d\"/><circle cx=\"%d\" cy=\"12\" r=\"9\"/>"
            "<text x=\"%d\" y=\"16\" text-anchor=\"middle\">%zu</text></a>\n",
            number, page_class_of(look), html_text(look->kind), x, x, BOTTOM, x, x, number);
}

void page_write_chart(FILE *out, const struct recording *recording,
                      const struct saved_look *const *looks, size_t look_count) {
    static struct chart chart;
    int64_t end = recording->samples[recording->sample_count - 1].time;
    if (recording->ended_at > end) end = recording->ended_at;
    chart = (struct chart){.start = recording->samples[0].time, .most_threads = 1};
    chart.length = end - chart.start > SECOND ? end - chart.start : SECOND;
    find_bands(&chart, recording);
    fill_columns(&chart, recording);
    if (chart.most_cpus > 1e4) chart.most_cpus = 1e4;

    fprintf(out, "<svg viewBox=\"0 0 %d %d\" role=\"img\" aria-label=\"Threads over time\">\n",
            WIDTH, HEIGHT);
    write_axes(out, &chart);
    bool has_others = write_areas(out, &chart), has_cap = write_cap(out, &chart);
    for (size_t i = 0; i < look_count; i++)
        if (looks[i]->time >= chart.start) write_mark(out, &chart, looks[i], i + 1);
    if (recording->ended_at >= 0)
        fprintf(out, "<text class=\"bad\" x=\"%d\" y=\"%d\" text-anchor=\"end\">ended</text>\n",
                LEFT + COLUMNS, BOTTOM + 15);
    fputs("</svg>\n<p class=\"legend\">", out);
    for (size_t band = 0; band < chart.band_count + has_others; band++)
        fprintf(out, "<span><i class=\"c%zu\"></i>%s</span>\n",
                band < chart.band_count ? band : PAGE_COLOURS, title_of(&chart, band));
    fprintf(out,
            "</p>\n<p class=\"dim\">Times are UTC. The numbers are the verdicts below.%s</p>\n",
            has_cap ? " The level dashed line is BARROW_MAXGS." : "");
}
