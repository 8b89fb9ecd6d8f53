#include "recording/reader.h"

#include "base/map.h"
#include "base/text.h"
#include "documents/fields.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_OTHERS = 3 };

bool recording_is_named_by(const char *operand) {
    struct stat file;
    if (stat(operand, &file) != 0) return false;
    if (!operand[strspn(operand, "0123456789")])
        return S_ISDIR(file.st_mode) && access(text_format("/proc/%s", operand), F_OK) != 0;
    if (S_ISDIR(file.st_mode)) return true;
    const char *kind = strrchr(operand, '.');
    if (kind && text_starts_with(kind, ".json")) return true;
    FILE *stream = S_ISREG(file.st_mode) ? fopen(operand, "re") : NULL;
    bool is_json = stream && fgetc(stream) == '{';
    if (stream) fclose(stream);
    return is_json;
}

static void complain(struct recording *recording, const char *path, const char *problem) {
    say("%s %s", path, problem);
    recording->damaged++;
}

/* NULL unless the text is one whole object, and then `*problem` says what it is. */
static json_object *parse(const char *text, size_t length, const char **problem) {
    json_tokener *tokener = json_tokener_new();
    json_object *object =
        length < INT_MAX ? json_tokener_parse_ex(tokener, text, (int)length) : NULL;
    bool is_cut = json_tokener_get_error(tokener) == json_tokener_continue;
    json_tokener_free(tokener);
    if (json_object_is_type(object, json_type_object)) return object;
    json_object_put(object);
    *problem = is_cut && (*text == '{' || !length) ? "is truncated"
               : *text == '{'                      ? "is damaged"
                                                   : "was not written by barrow watch";
    return NULL;
}

static json_object *parse_file(const char *path, const char **problem) {
    char *text = NULL;
    FILE *stream = fopen(path, "re");
    if (!stream) {
        *problem = text_format("cannot be read: %s", strerror(errno));
        return NULL;
    }
    ssize_t length = getdelim(&text, &(size_t){0}, '\0', stream);
    json_object *object = length > 0 ? parse(text, (size_t)length, problem) : parse("", 0, problem);
    fclose(stream);
    free(text);
    return object;
}

static void read_look(struct recording *recording, const char *path, const char *folder) {
    const char *problem = NULL;
    json_object *file = parse_file(path, &problem), *why = json_object_object_get(file, "why");
    struct saved_look look = {.path = text_clean(path),
                              .folder = text_clean(folder),
                              .time = recording_time_of(file),
                              .because = field_text(file, "because"),
                              .file = file,
                              .why = why,
                              .verdict = json_object_object_get(why, "verdict"),
                              .dump = json_object_object_get(file, "dump")};
    look.kind = field_text(look.verdict, "kind");
    if (file) problem = recording_check_heading(file, FILE_LOOK);
    if (!problem && (!*look.kind || look.time < 0 || !field_length(look.dump, "groups")))
        problem = "is damaged: its time, verdict or stacks are missing";
    /* The recorder may still be at work, and may have trimmed it away. */
    if (problem && access(path, F_OK) == 0) complain(recording, path, problem);
    if (!problem) *APPEND(recording->looks, recording->look_count) = look;
}

static void add_sample(struct recording *recording, json_object *line) {
    struct sample sample = {.time = recording_time_of(line),
                            .cpu_time = field_seconds(line, "cpu_seconds"),
                            .program_threads = (uint32_t)field_count(line, "program_threads"),
                            .threads = (uint32_t)field_count(line, "threads"),
                            .max_gs = (uint32_t)field_count(line, "max_gs"),
                            .resident = field_count(line, "resident_bytes")};
    /* After a reboot, a service may get the same pid at the same tick. */
    recording->ended_at = field_flag(line, "ended") ? sample.time : UNKNOWN_TIME;
    if (field_flag(line, "ended") || sample.time < 0) return;
    for (size_t i = 0; i < field_length(line, "groups"); i++) {
        json_object *group = field_item(line, "groups", i);
        *APPEND(sample.groups, sample.group_count) =
            (struct sampled_group){field_text(group, "name"), field_text(group, "wait"),
                                   (uint32_t)field_count(group, "count")};
    }
    *APPEND(recording->samples, recording->sample_count) = sample;
}

static void read_history(struct recording *recording, const char *path) {
    FILE *stream = fopen(path, "re");
    if (!stream) {
        if (errno != ENOENT)
            complain(recording, path, text_format("cannot be read: %s", strerror(errno)));
        return;
    }
    char *text = NULL;
    const char *problem = NULL;
    size_t size = 0, number = 0;
    for (ssize_t length; !problem && (length = getline(&text, &size, stream)) > 0; number++) {
        json_object *line = parse(text, (size_t)length, &problem);
        if (number == 0) {
            if (line) problem = recording_check_heading(line, FILE_HISTORY);
            if (!problem) recording->heading = line;
        } else if (line) {
            add_sample(recording, line);
            json_object_put(line);
        } else if (text[length - 1] == '\n') {
            complain(recording, path, text_format("is damaged at line %zu", number + 1));
            problem = NULL;
            break;
        } else { /* as a crash of the machine may leave it */
            say("%s is truncated; its lines before line %zu are used", path, number + 1);
            problem = NULL;
        }
    }
    if (problem || number == 0) complain(recording, path, problem ?: "is truncated");
    free(text);
    fclose(stream);
}

static int by_time(const void *left, const void *right) {
    return DESCENDING(((const struct saved_look *)right)->time,
                      ((const struct saved_look *)left)->time);
}

static int sample_by_time(const void *left, const void *right) {
    return DESCENDING(((const struct sample *)right)->time, ((const struct sample *)left)->time);
}

static int gravity_of(const struct saved_look *look) {
    return !strcmp(look->kind, "healthy") ? 0 : !strcmp(look->kind, "unknown") ? 1 : 2;
}

static void choose_look(struct recording *recording) {
    sort(recording->looks, recording->look_count, sizeof *recording->looks, by_time);
    for (size_t i = 0; i < recording->look_count; i++)
        if (!recording->chosen || gravity_of(&recording->looks[i]) >= gravity_of(recording->chosen))
            recording->chosen = &recording->looks[i];
}

static const char *path_of(const char *top, const struct recording_file *file) {
    const char *slash = *top && top[strlen(top) - 1] == '/' ? "" : "/";
    return !strcmp(file->folder, ".")
               ? formatted("%s%s%s", top, slash, file->name)
               : formatted("%s%s%s/%s", top, slash, file->folder, file->name);
}

static size_t peak_of(const struct recording *recording) {
    size_t peak = 0;
    for (size_t i = 0; i < recording->sample_count; i++)
        if (recording->samples[i].program_threads > peak)
            peak = recording->samples[i].program_threads;
    return peak;
}

static void read_histories(struct recording *recording, const char *path,
                           const struct recording_file *files, size_t count) {
    const struct recording without = *recording;
    for (size_t i = 0; i < count;) {
        struct recording with = without;
        with.folder = text_clean(files[i].folder);
        with.damaged = recording->damaged;
        bool is_wanted = !without.chosen || without.chosen->folder == with.folder;
        for (; i < count && !strcmp(files[i].folder, with.folder); i++)
            if (is_wanted && files[i].kind == FILE_HISTORY)
                read_history(&with, path_of(path, &files[i]));
        if (is_wanted && (!recording->folder || peak_of(&with) > peak_of(recording)))
            *recording = with;
        recording->damaged = with.damaged;
    }
    sort(recording->samples, recording->sample_count, sizeof(struct sample), sample_by_time);
}

struct recording recording_read(const char *path) {
    struct recording recording = {.ended_at = UNKNOWN_TIME};
    int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0 && errno != ENOTDIR)
        fail("cannot read %s: %s; give the folder of a barrow watch", path, strerror(errno));
    if (folder < 0) {
        read_look(&recording, path, ".");
        choose_look(&recording);
        recording.folder = text_clean(".");
    } else {
        struct recording_file *files;
        size_t count = recording_list(folder, &files);
        if (count == 0)
            fail("%s holds no recording that this user may read; give the folder of a barrow watch",
                 path);
        for (size_t i = 0; i < count; i++)
            if (files[i].kind != FILE_HISTORY)
                read_look(&recording, path_of(path, &files[i]), files[i].folder);
        choose_look(&recording);
        read_histories(&recording, path, files, count);
    }
    if (!recording.chosen && !recording.sample_count && recording.damaged) exit(1);
    if (!recording.chosen && !recording.sample_count)
        fail("nothing has been saved in %s yet", path);
    if (!recording.heading && recording.chosen) recording.heading = recording.chosen->why;
    return recording;
}

struct recording recording_read_look(const char *path) {
    struct recording recording = recording_read(path);
    if (!recording.chosen && recording.damaged) exit(1);
    if (!recording.chosen)
        fail("%s has counters but no stacks, since no look was taken; barrow report shows those",
             path);
    return recording;
}

json_object *recording_document(const struct recording *recording, json_object *document) {
    const struct saved_look *look = recording->chosen;
    json_object *saved = put_object(document, "saved");
    put_text(saved, "file", look->path);
    put_seconds(saved, "time", look->time);
    put_text(saved, "trigger", field_text(look->file, "trigger"));
    put_text(saved, "because", look->because);
    put_seconds(saved, "ended", recording->ended_at);
    return document;
}

const char *recording_tell_origin(const struct recording *recording,
                                  const struct saved_look *look) {
    const struct saved_look *first = look;
    for (const struct saved_look *earlier = look;
         gravity_of(look) && earlier-- > recording->looks;) {
        if (earlier->folder != look->folder) continue;
        if (earlier->kind != look->kind) break;
        first = earlier;
    }
    const char *since = first == look ? ""
                                      : text_format(". First seen %s earlier",
                                                    text_duration(look->time - first->time));
    return text_format("Saved at %s%s, because %s.", recording_time_text(look->time).text, since,
                       first->because);
}

static const char *fate_of(const struct recording *recording) {
    const struct saved_look *look = recording->chosen;
    for (const struct saved_look *later = look; later < recording->looks + recording->look_count;
         later++)
        if (later > look && later->folder == look->folder && gravity_of(later) == 0)
            return text_format(" It was healthy %s later.",
                               text_duration(later->time - look->time));
    if (recording->ended_at == UNKNOWN_TIME) return "";
    int64_t later = recording->ended_at - look->time;
    return text_format(" The process had ended %s later.", text_duration(later > 0 ? later : 0));
}

void recording_print_origin(const struct recording *recording, FILE *out) {
    const struct saved_look *chosen = recording->chosen;
    fputc('\n', out);
    print_wrapped(
        out, "", text_format("%s%s", recording_tell_origin(recording, chosen), fate_of(recording)));
    struct map told = {0};
    map_insert(&told, (const char *[]){chosen->folder, chosen->kind}, 2 * sizeof(char *));
    for (size_t i = recording->look_count; i-- > 0 && told.count <= MOST_OTHERS;) {
        const struct saved_look *look = &recording->looks[i];
        size_t before = told.count;
        if (gravity_of(look) > 1)
            map_insert(&told, (const char *[]){look->folder, look->kind}, 2 * sizeof(char *));
        if (told.count > before)
            fprintf(out, "Also saved: %s in %s, in %s\n", look->kind, field_text(look->why, "name"),
                    look->path);
    }
}

size_t recording_origin_rows(const struct recording *recording) {
    char *text;
    size_t size, rows = 0;
    FILE *draft = open_memstream(&text, &size);
    if (!draft) return 0;
    recording_print_origin(recording, draft);
    fclose(draft);
    for (size_t i = 0; i < size; i++) rows += text[i] == '\n';
    free(text);
    return rows;
}
